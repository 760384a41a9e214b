"""Compile the kernels. `build_ext --inplace` rebuilds only those that an edit touches."""

import os
import re
import shutil
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path(os.path.relpath(Path(__file__).parent), "forestcli", "kernels")
DIRECTIVES = {
    "language_level": 3,
    "cdivision": True,
    "infer_types": True,
    "auto_pickle": False,
    "binding": False,  # plain built-in functions, which compile sooner
}
# For GCC and Clang. Results must repeat on any machine, so no -march=native, no -ffast-math and
# no fused multiply-add.
FLAGS = ["-ffp-contract=off"]
if os.environ.get("FORESTCLI_SANITIZE"):
    FLAGS += ["-O1", "-g1", "-fno-wrapv", "-fsanitize=address,undefined"]
    FLAGS += ["-fno-sanitize-recover=all"]
else:
    FLAGS += ["-O3", "-g0"]
# GCC would unroll grow's loops over 16 lanes before it sees that each is one vector instruction.
OWN_FLAGS = {"grow.py": ["--param=max-completely-peel-times=8"]}
# Further builds of some kernels, for wider instructions. forestcli.kernels.builds_of chooses.
WIDER_FLAGS = {
    "avx2": ["-mavx2"],
    "avx512": ["-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"],
}
WIDER_BUILDS = {
    f"{name}_{width}": (f"{name}.py", flags)
    for name in ("grow", "sweep")
    for width, flags in WIDER_FLAGS.items()
}


def sources() -> list[Path]:
    return sorted(KERNELS.glob("[!_]*.py"))


def inputs(source: Path) -> list[Path]:
    """A kernel's source, and every .pxd file that it reaches."""
    found = [source]
    for path in found:
        names = re.findall(r"^(?:from|import) \S*kernels\.(\w+)", path.read_text("utf-8"), re.M)
        for name in [path.stem, *names]:
            header = KERNELS / f"{name}.pxd"
            if header.exists() and header not in found:
                found.append(header)
    return found


def is_stale(source: Path, binary: Path) -> bool:
    edited = max(path.stat().st_mtime for path in inputs(source))
    return not binary.exists() or binary.stat().st_mtime < edited


def extensions() -> list[Extension]:
    builds: dict[str, tuple[str, list[str]]] = {path.stem: (path.name, []) for path in sources()}
    if sysconfig.get_platform().endswith("x86_64"):
        builds |= WIDER_BUILDS
    return [
        Extension(
            f"forestcli.kernels.{name}",
            [str(KERNELS / source)],
            extra_compile_args=FLAGS + flags + OWN_FLAGS.get(source, []),
            extra_link_args=FLAGS,
        )
        for name, (source, flags) in builds.items()
    ]


class BuildKernels(build_ext):
    def run(self) -> None:
        from Cython.Build import cythonize

        self.force, self.parallel = True, os.cpu_count()
        self.extensions = [
            kernel
            for kernel in self.extensions
            if is_stale(Path(kernel.sources[0]), Path(self.get_ext_fullpath(kernel.name)))
        ]
        for kernel in self.extensions:
            name = kernel.name.rpartition(".")[2]
            if name in WIDER_BUILDS:  # Cython names its output after the source
                self.mkpath(self.build_temp)
                kernel.sources = [shutil.copy(kernel.sources[0], f"{self.build_temp}/{name}.py")]
        translated = cythonize(
            self.extensions,
            build_dir=self.build_temp,
            compiler_directives=DIRECTIVES,
            force=True,
            include_path=[str(KERNELS.parents[1])],
            nthreads=min(self.parallel or 1, len(self.extensions)),
            quiet=True,
        )
        for kernel, result in zip(self.extensions, translated, strict=True):
            kernel.sources = result.sources
        super().run()


if __name__ == "__main__":
    setup(license="MIT", cmdclass={"build_ext": BuildKernels}, ext_modules=extensions())
