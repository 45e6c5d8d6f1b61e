"""Compiles the native code: `python native/build.py FOLDER [ABI...]`.

Compiled files are kept in clprobe-build/ in the user's cache folder, which is safe to delete.
"""

import hashlib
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
from dataclasses import dataclass
from functools import cache
from pathlib import Path

NATIVE = Path(__file__).resolve().parent
ANDROID = NATIVE.parent / "android"
TRACER = NATIVE / "tracer"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clprobe-build"

TRIPLES = {
    "android-arm64": "aarch64-linux-android24",
    "android-armv7": "armv7a-linux-androideabi24",
    "android-x86_64": "x86_64-linux-android24",
    "linux-arm64": "aarch64-linux-gnu.2.17",
    "linux-x86_64": "x86_64-linux-gnu.2.17",
}
FLAGS = ["-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror", "-fPIC", "-fvisibility=hidden"]
CURE_FLAGS = ["-DHAS_RECORDER=0", "-Os", "-fstack-protector-strong", "-ffunction-sections"]
# Enough for a crash report to lead through our calls. Only a sampler needs more.
CURE_FLAGS += ["-fno-asynchronous-unwind-tables", "-funwind-tables", "-fdata-sections"]

CURE = "libclprobe-cure.so"
# `clprobe ship` writes the user's file name over the library's own, so that gets 64 bytes.
SONAME_ROOM = "#" * (63 - len(CURE))

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Product:
    """A library if its name ends in .so, and otherwise a program."""

    name: str
    files: Sequence[Path]
    flags: Sequence[str] = ()
    linker_flags: Sequence[str] = ("-s",)


def sources(part: str) -> list[Path]:
    """The files of the "agent", the "tracer" or the "cure" library."""
    shared = [*NATIVE.glob("*.c"), *NATIVE.glob("inside/*.c")]
    if part == "agent":
        return sorted([*shared, *NATIVE.glob("agent/*.c")])
    own = set(TRACER.rglob("*.c")) - set(TRACER.glob("attach/*.c"))
    if part == "tracer":
        return sorted([*shared, *own])
    own -= {*TRACER.glob("recorder/**/*.c"), TRACER / "hooks" / "birth.c"}
    return sorted([*(NATIVE / name for name in ("opencl.c", "replayer.c", "wait.c")), *own])


def products(abi: str) -> list[Product]:
    is_android = abi.startswith("android")
    # With -z global, each library that Android loads later binds to ours first.
    hooking = ["-s", "-znodelete", f"--version-script={TRACER / 'binding' / 'exports.map'}"]
    hooking += ["-zglobal", "--pack-dyn-relocs=android", "--icf=all"] * is_android
    shipping = [*hooking, "--gc-sections", "--build-id=sha1", f"-soname={CURE}{SONAME_ROOM}"]
    found = [
        Product("clprobe-agent", sources("agent")),
        Product("libclprobe.so", sources("tracer"), linker_flags=hooking),
        Product(CURE, sources("cure"), CURE_FLAGS, shipping),
    ]
    if abi == "linux-x86_64":  # the only one with a PoCL wheel
        found.append(Product("libcpuname.so", [NATIVE / "pocl" / "cpu_name.c"]))
    if is_android:
        attach = sorted(TRACER.glob("attach/*.c"))
        found.append(Product("libclprobe-attach.so", attach, linker_flags=["-s", "-znodelete"]))
        found.append(Product("libclprobe-exec.so", sorted(NATIVE.glob("exec/*.c"))))
    return found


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
    for abi in abis:
        (folder / abi).mkdir(parents=True, exist_ok=True)
        for product in products(abi):
            make(abi, product, folder / abi)
        cure, room = folder / abi / CURE, SONAME_ROOM.encode()
        cure.write_bytes(cure.read_bytes().replace(room, bytes(len(room))))
        shutil.copy(TRACER / "shipped" / "clprobe_cure.h", folder)


def compile_for(
    abi: str, files: Sequence[Path], output: Path, libraries: Sequence[Path] = ()
) -> None:
    product = Product(output.name, files, linker_flags=["-s", *map(str, libraries)])
    make(abi, product, output.parent)


def make(abi: str, product: Product, folder: Path) -> Path:
    output = folder.resolve() / product.name
    is_library = output.suffix == ".so"
    files = list(product.files)
    if abi.startswith("android") and not is_library:
        files.append(ANDROID / "start.c")
    if abi == "android-armv7":
        files.append(ANDROID / "aeabi.c")
    command = [*_compiler(abi), *FLAGS, *product.flags]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(lambda file: _compiled(command, file), files))
    link = _link_for_android if abi.startswith("android") else _link_for_linux
    link(abi, objects, product.linker_flags, output)
    return output


def _link_for_linux(abi: str, objects: list[Path], flags: Sequence[str], output: Path) -> None:
    kind = ["-shared", "-Wl,-Bsymbolic"] if output.suffix == ".so" else ["-pie"]
    passed = [f"-Wl,{flag}" if flag[0] == "-" and flag != "-s" else flag for flag in flags]
    passed = [flag.replace("-soname=", "-soname,") for flag in passed]
    _run([*_compiler(abi), "-O2", *kind, *objects, *passed, "-o", output])


def _link_for_android(abi: str, objects: list[Path], flags: Sequence[str], output: Path) -> None:
    if output.suffix == ".so":
        kind = ["-shared", "-Bsymbolic", f"-soname={output.name}"]
    else:
        interpreter = "/system/bin/linker" + ("" if abi == "android-armv7" else "64")
        kind = ["-pie", "--dynamic-linker", interpreter]
    layout = ["-zmax-page-size=16384", "-znow", "-zrelro", "-znoexecstack", "--hash-style=both"]
    layout += ["--eh-frame-hdr", "--no-undefined"]
    with tempfile.TemporaryDirectory() as scratch:
        stubs = [_stub(abi, Path(scratch, library)) for library in ("libdl.so", "libc.so")]
        _run([*_android_linker(), *kind, *layout, *objects, *flags, *stubs, "-o", output])


def _stub(abi: str, library: Path) -> Path:
    """An empty library with the real one's name and functions, for the linker to check against."""
    headers = sorted(ANDROID.glob("*.h"))
    declarations = "".join(each.read_text().partition("visibility push")[2] for each in headers)
    names = re.findall(r"^\w.*?(\w+)\(", declarations, re.MULTILINE)
    ours = [name for name in names if name.startswith("dl") == (library.name == "libdl.so")]
    source = library.with_suffix(".c")
    source.write_text("".join(f"void {name}(void) {{}}\n" for name in ours))
    compiled = _compiled([*_compiler(abi), "-fPIC", "-w"], source)
    _run([*_android_linker(), "-shared", "-soname", library.name, compiled, "-o", library])
    return library


def _compiler(abi: str) -> list[str]:
    if abi.startswith("linux"):
        return [str(_zig()), "cc", "-target", TRIPLES[abi], "-g0"]
    flags = [f"--target={TRIPLES[abi]}", "-ffreestanding", "-fno-stack-protector"]
    flags += ["-fasynchronous-unwind-tables"]  # for stacks to lead through our hooks
    flags += ["-mno-outline-atomics"] * (abi == "android-arm64")
    if clang := system_clang():
        return [clang, *flags, "-nostdlibinc"]
    headers = _zig().parent / "lib" / "include"
    return [str(_zig()), "clang", *flags, "-nostdinc", "-isystem", str(headers)]


def _android_linker() -> Command:
    return [shutil.which("ld.lld") or "ld.lld"] if system_clang() else [_zig(), "ld.lld"]


@cache
def _zig() -> Path:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        sys.exit("clprobe's native code is built with ziglang: pip install ziglang")
    return Path(spec.origin).with_name("zig")


def _compiled(command: list[str], source: Path) -> Path:
    """The object file. Its name is a digest of all that goes into it."""
    # The compiler counts by its version and not by its place, which changes with each pip install.
    options = [word for word in command if not Path(word).is_absolute()]
    inputs = [_version(command[0]), options, _with_headers(source.resolve(), {})]
    kept = CACHE / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]}.o"
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:  # builds may run side by side
            _run([*command, "-c", source, "-o", fresh := Path(scratch, kept.name)])
            fresh.replace(kept)
    return kept


def _with_headers(file: Path, texts: dict[Path, bytes]) -> list[bytes]:
    """The text of a file, and of each that it includes in quotes."""
    texts[file] = file.read_bytes()
    for name in re.findall(rb'^\s*#\s*include\s+"(.+?)"', texts[file], re.MULTILINE):
        header = (file.parent / os.fsdecode(name)).resolve()
        if header not in texts and header.exists():  # the compiler reports one that is missing
            _with_headers(header, texts)
    return list(texts.values())


@cache
def _version(compiler: str) -> str:
    return _run([compiler, "version" if Path(compiler).name == "zig" else "--version"])


def _run(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"Building clprobe's native code failed:\n{done.stderr}")
    return done.stdout


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]), sys.argv[2:] or buildable_abis())
