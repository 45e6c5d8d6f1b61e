"""Compiles the native code: `python native/build.py FOLDER [ABI...]`."""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

NATIVE = Path(__file__).resolve().parent
ANDROID = NATIVE.parent / "android"

TRIPLES = {
    "android-arm64": "aarch64-linux-android24",
    "android-armv7": "armv7a-linux-androideabi24",
    "android-x86_64": "x86_64-linux-android24",
    "linux-arm64": "aarch64-linux-gnu.2.17",
    "linux-x86_64": "x86_64-linux-gnu.2.17",
}
FLAGS = ["-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror", "-fPIC", "-fvisibility=hidden"]
ZIG = [sys.executable, "-m", "ziglang"]
PRODUCTS = {"clprobe-agent": "agent", "libclprobe.so": "tracer"}

Command = Sequence[str | Path]


def sources(part: str) -> list[Path]:
    return sorted([*NATIVE.glob("*.c"), *NATIVE.glob("inside/*.c"), *(NATIVE / part).rglob("*.c")])


def system_clang() -> str | None:
    """Termux has no ziglang, but its own clang does the same job."""
    on_android = hasattr(sys, "getandroidapilevel")
    return os.environ.get("CLPROBE_CLANG") or ("clang" if on_android else None)


def buildable_abis() -> list[str]:
    if not system_clang():
        return list(TRIPLES)
    is_64_bit = sys.maxsize > 2**32
    arm = "android-arm64" if is_64_bit else "android-armv7"
    return ["android-x86_64" if platform.machine() == "x86_64" else arm]


def build(folder: Path, abis: Iterable[str]) -> None:
    def build_one(abi: str) -> None:
        (folder / abi).mkdir(parents=True, exist_ok=True)
        for name, part in PRODUCTS.items():
            compile_for(abi, sources(part), folder / abi / name)
        if abi == "linux-x86_64":  # the only one with a PoCL wheel
            compile_for(abi, [NATIVE / "pocl" / "cpu_name.c"], folder / abi / "libcpuname.so")
        if abi in ("android-arm64", "android-armv7"):  # one phone can run both
            compile_for(abi, [NATIVE / "exec" / "word_size.c"], folder / abi / "libclprobe-exec.so")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build_one, abis))


def compile_for(
    abi: str, files: Sequence[Path], output: Path, libraries: Sequence[Path] = ()
) -> None:
    """Builds a library if the output's name ends in .so, and otherwise a program."""
    if abi.startswith("android"):
        with tempfile.TemporaryDirectory() as scratch:
            _compile_for_android(abi, files, libraries, output.resolve(), Path(scratch))
        return
    kind = ["-shared", "-Wl,-Bsymbolic"] if output.suffix == ".so" else ["-pie"]
    _run(
        [*ZIG, "cc", "-target", TRIPLES[abi], *FLAGS, *kind, "-s", *files, *libraries, "-o", output]
    )


def _compile_for_android(
    abi: str, files: Sequence[Path], libraries: Sequence[Path], output: Path, scratch: Path
) -> None:
    compiler, linker = _android_tools(abi)
    stubs = [_stub(library, compiler, linker, scratch) for library in ("libdl.so", "libc.so")]
    if output.suffix == ".so":
        kind = ["-shared", "-Bsymbolic", "-soname", output.name]
    else:
        interpreter = "/system/bin/linker" + ("" if abi == "android-armv7" else "64")
        kind = ["-pie", "--dynamic-linker", interpreter]
        files = [ANDROID / "start.c", *files]
    if abi == "android-armv7":
        files = [ANDROID / "aeabi.c", *files]

    objects = [scratch / f"{number}.o" for number in range(len(files))]
    for file, compiled in zip(files, objects, strict=True):
        _run([*compiler, *FLAGS, "-c", file, "-o", compiled])
    layout = ["-zmax-page-size=16384", "-znow", "-zrelro", "-znoexecstack", "--hash-style=both"]
    layout.append("--eh-frame-hdr")
    inputs = [*objects, *libraries, *stubs]
    _run([*linker, *kind, *layout, "--no-undefined", "-s", *inputs, "-o", output])


def _android_tools(abi: str) -> tuple[Command, Command]:
    flags = [f"--target={TRIPLES[abi]}", "-ffreestanding", "-fno-stack-protector"]
    flags += ["-fasynchronous-unwind-tables"]  # for stacks to lead through our hooks
    flags += ["-mno-outline-atomics"] * (abi == "android-arm64")
    if clang := system_clang():
        return [clang, *flags, "-nostdlibinc"], [shutil.which("ld.lld") or "ld.lld"]
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        sys.exit("clprobe's native code is built with ziglang: pip install ziglang")
    headers = Path(spec.origin).parent / "lib" / "include"
    return [*ZIG, "clang", *flags, "-nostdinc", "-isystem", headers], [*ZIG, "ld.lld"]


def _stub(library: str, compiler: Command, linker: Command, scratch: Path) -> Path:
    """An empty library with the real one's name and functions, for the linker to check against."""
    headers = sorted(ANDROID.glob("*.h"))
    declarations = "".join(each.read_text().partition("visibility push")[2] for each in headers)
    names = re.findall(r"^\w.*?(\w+)\(", declarations, re.MULTILINE)
    ours = [name for name in names if name.startswith("dl") == (library == "libdl.so")]
    source, compiled = scratch / "stub.c", scratch / "stub.o"
    source.write_text("".join(f"void {name}(void) {{}}\n" for name in ours))
    _run([*compiler, "-fPIC", "-w", "-c", source, "-o", compiled])
    _run([*linker, "-shared", "-soname", library, compiled, "-o", scratch / library])
    return scratch / library


def _run(command: Command) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"Building clprobe's native code failed:\n{done.stderr}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]), sys.argv[2:] or buildable_abis())
