"""Bad input gets one line with the cause and the remedy, and nothing is saved."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import AIR, IRIS, installed, write

import forestcli


@pytest.mark.parametrize(
    ("contents", "options", "status", "words"),
    [
        (None, "--target y", 1, "Check the path"),
        ("", "--target y", 1, "is empty"),
        ("x,y\n", "--target y", 1, "no rows"),
        ("x,y\n1,2\n", "--target y", 1, "one usable row"),
        ("x,y\n1,2\n3,2\n", "--target y", 1, "nothing to learn"),
        ("x,y\n1,\n3,\n", "--target y", 1, "is empty"),
        ("x,yield\n1,2\n3,4\n", "--target yeild", 1, "Did you mean 'yield'?"),
        ("y\n1\n2\n3\n", "--target y", 1, "no column to predict from"),
        ("x,y\n1,a\n3,b\n", "--target y --task regression", 1, "holds text"),
        ("x,w,y\n1,-1,2\n3,1,4\n", "--target y --weights w", 1, "line 2"),
        ("x,y\n1,2\n3,4\n", "--target y --mtry 2", 2, "more than the 1 features"),
        ("x,y\n1,2\n3,4\n", "--target y --cp 0.1", 2, "--model tree"),
        ("x,y\n1,2\n3,4\n", "--target y --model tree --trees 5", 2, "for --model forest"),
        ("x,y\n1,2\n3,4\n", "--target y --name ../up", 2, "cannot be a name"),
        ("x,y\n1,2\n3,4\n5,7\n", "--target y --balance", 2, "regression"),
        ("x,y\n1,1e200\n3,4\n5,7\n", "--target y", 1, "limit"),
    ],
)
def test_a_bad_fit(cli, store, contents, options, status, words):
    if contents is not None:
        write("data.csv", contents)
    outcome = cli("fit data.csv --quiet", options, status=status)
    assert words in outcome.err
    assert (outcome.err.count("\n"), outcome.out, store.names()) == (1, "", [])


def test_a_bad_predict(cli, store):
    cli("fit", AIR, "--target Ozone --name ozone --trees 5")
    message = cli("predict ozon", AIR, status=1).err
    assert all(
        words in message for words in ("Did you mean 'ozone'", str(store.folder), "FORESTCLI_STORE")
    )
    renamed = write("renamed.csv", AIR.read_text().replace("Wind", "Winds"))
    outcome = cli("predict ozone", renamed, "-o out.csv", status=1)
    assert "lacks 'Wind'" in outcome.err and "'Winds'" in outcome.err
    assert not Path("out.csv").exists()
    for option in (
        "--proba",
        "--threshold 0.5",
        "--interval nan",
        "--interval 0.9999",
        "--bare --keep Day",
    ):
        assert cli("predict ozone", AIR, option, status=2).out == ""


def test_the_installed_command_does_the_main_job():
    assert installed("fit", "-", "--target", "Species", input=IRIS.read_bytes()).returncode == 0
    scored = installed("predict", "model", "--bare", input=IRIS.read_bytes())
    assert (scored.stdout.split()[:2], scored.stderr) == ([b"prediction", b"setosa"], b"")
    failed = installed("show", "nothing")
    assert (failed.returncode, failed.stderr.count(b"\n")) == (1, 1)


def test_uncompiled_kernels_are_an_error():
    shutil.copytree(
        Path(forestcli.__file__).parent,
        "forestcli",
        ignore=shutil.ignore_patterns("*.so", "*.pyd", "*.c"),
    )
    ran = subprocess.run(
        [sys.executable, "-m", "forestcli", "fit", IRIS, "--target", "Species"],
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, "not compiled" in ran.stderr, "Traceback" in ran.stderr) == (
        1,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "polars", "rich"}),
        (["fit", "--help"], {"numpy", "polars", "rich"}),
        (["show", "iris"], {"polars", "plotext", "sklearn"}),
        (["predict", "iris", str(IRIS)], {"plotext", "sklearn", "matplotlib"}),
        (["fit", str(IRIS), "--target", "Species"], {"plotext", "sklearn", "matplotlib"}),
    ],
)
def test_commands_import_only_what_they_use(cli, arguments, unwanted):
    cli("fit", IRIS, "--target Species --trees 3")
    script = (
        f"import sys; from forestcli.cli.main import run; assert run({arguments}) == 0; "
        "print(*sys.modules, file=sys.stderr)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not unwanted & set(ran.stderr.split())
