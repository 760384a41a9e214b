"""Where the command writes: broken streams, descriptors, and files that must survive."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import AIR, COMMAND, installed, write

ROWS = len(AIR.read_text().splitlines())


@pytest.fixture(autouse=True)
def model(cli, store):
    cli("fit", AIR, "--target Ozone --trees 5 --name m")
    write("in.csv", AIR.read_text())
    write("far.csv", "Solar.R,Wind,Temp,Month,Day\n" + "1,9000,70,5,1\n" * 50)


@contextmanager
def dead_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb"):
        yield writer


def status_of(line, **streams):
    return subprocess.run([COMMAND, *line.split()], timeout=120, **streams).returncode


def shell(line):
    return subprocess.run(["sh", "-c", f'"$0" {line}', COMMAND], capture_output=True, timeout=120)


def lines_in(name):
    return len(Path(name).read_text().splitlines())


def test_a_dead_reader_of_standard_error_changes_nothing():
    with dead_pipe() as pipe:
        assert status_of("predict m far.csv -o o.csv", stderr=pipe) == 0
        assert status_of("predict m far.csv -o p.csv --strict", stderr=pipe) == 3
        assert status_of("predict --nonsense", stderr=pipe) == 2
    assert (lines_in("o.csv"), Path("p.csv").exists()) == (51, False)


def test_closed_streams_are_harmless():
    assert shell("predict m far.csv -o o.csv <&- >&- 2>&-").returncode == 0
    assert lines_in("o.csv") == 51


@pytest.mark.parametrize("line", ["--help", "--version", "predict m in.csv -o /dev/fd/1"])
def test_the_reader_of_standard_output_may_leave(line):
    with dead_pipe() as pipe, open("err", "wb") as err:
        assert status_of(line, stdout=pipe, stderr=err) == 0
    assert Path("err").read_text() == ""


def test_files_are_still_written_when_that_reader_leaves():
    with dead_pipe() as pipe:
        assert status_of("predict m in.csv -o o.csv --drift-report -", stdout=pipe) == 0
        assert status_of("predict m in.csv --drift-report d.json", stdout=pipe) == 0
    assert (lines_in("o.csv"), Path("d.json").exists()) == (ROWS, True)


def test_any_other_broken_pipe_is_a_failure():
    with dead_pipe() as pipe:
        done = installed("predict", "m", AIR, "-o", f"/dev/fd/{pipe}", pass_fds=[pipe])
    assert (done.returncode, b"Broken pipe" in done.stderr) == (1, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_a_full_standard_output_is_a_failure():
    done = shell("show m >/dev/full")
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"Cannot write standard output" in done.stderr


@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_a_descriptor_is_appended_to(cli, name):
    if not os.path.isdir(os.path.dirname(name) or "."):
        pytest.skip("this system has no such folder")
    with write("job.log", "yesterday\n").open("r+b") as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "link")
        cli("predict m in.csv -o", name.format(log.fileno()), status=1)  # not handed to it
        os.set_inheritable(log.fileno(), True)
        cli("predict m in.csv -o", name.format(log.fileno()))
    assert lines_in("job.log") == 1 + ROWS


@pytest.mark.parametrize(
    "line",
    [
        "predict m in.csv --drift-report in.csv",
        "predict m in.csv --drift-report link.svg",
        "predict m in.csv -o in.csv --drift-report ./in.csv",
        "predict m in.csv -o new.csv --drift-report store/../new.csv",
        "predict m in.csv -o store/m/1.joblib",
        "predict m in.csv -o store/m/1.data.joblib",
        "predict m in.csv -o store/m/2.joblib",
        "predict copy.joblib in.csv -o copy.joblib",
        "export m --to json -o store/m/prod.tag",
        "report m --data in.csv -o link.svg",
        "evaluate m in.csv --image link.svg",
    ],
)
def test_what_is_needed_is_never_overwritten(cli, line):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    cli("models tag m prod")
    write("copy.joblib", Path("store/m/1.joblib").read_bytes())
    os.symlink("in.csv", "link.svg")
    before = contents()
    assert cli(line, status=2).out == ""
    assert contents() == before


@pytest.mark.parametrize(
    "line", ["--drift-report in.csv <in.csv", "in.csv >>in.csv", "far.csv -o in.csv 2>>in.csv"]
)
def test_redirected_files_count_too(line):
    assert shell(f"predict m {line}").returncode == 2
    assert Path("in.csv").read_text().startswith(AIR.read_text())


def test_harmless_outputs_are_not_refused(cli):
    cli("predict m in.csv -o /dev/null --drift-report /dev/null")
    for name in ("release.tag", "release.tag", "store/scores.csv", "store/m/scores.csv", "in.csv"):
        cli("predict m in.csv -o", name)
        assert "prediction" in Path(name).read_text()


@pytest.mark.parametrize("name", ["pipe", "pipe.csv.gz"])
def test_strict_sends_nothing_to_a_fifo_until_the_input_has_passed(cli, name):
    os.mkfifo(name)
    with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        cli("predict m far.csv --strict -o", name, status=3)
        assert reader.read() == b""
        cli("predict m in.csv --strict --bare -o", name)
        assert reader.read()


def test_a_replaced_file_keeps_its_mode_and_group(cli):
    group = 4321 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    os.chown(write("o.csv", "old"), -1, group)
    os.chmod("o.csv", 0o640)
    cli("predict m in.csv -o o.csv")
    status = os.stat("o.csv")
    assert (status.st_gid, status.st_mode & 0o777, lines_in("o.csv")) == (group, 0o640, ROWS)


def test_a_hang_up_leaves_no_temporary_file():
    with subprocess.Popen(
        [COMMAND, "predict", "m", "-o", "o.csv"],
        stdin=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as child:
        child.stdin.write(AIR.read_bytes())
        while child.poll() is None and not list(Path().glob(".*.tmp")):
            time.sleep(0.02)
        child.send_signal(signal.SIGHUP)
        assert child.wait(60) == 129
    assert sorted(os.listdir()) == ["far.csv", "in.csv", "store"]


def test_an_image_is_saved_under_a_notebooks_backend(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    assert installed("importance", "m", "--image", "a.png").returncode == 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
