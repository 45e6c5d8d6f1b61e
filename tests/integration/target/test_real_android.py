"""Opt-in: trace on Android's own linker, sh, toybox and run-as, in a chroot behind the real adbd.

It takes the first x86-64 folder in CLPROBE_TEST_BIONIC that also has bin/{sh,toybox,run-as} and
the libraries that they need. Only the runtime, am and the package manager are stand-ins.
"""

import os
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from clprobe import trace
from clprobe.errors import ClprobeError
from clprobe.target.binaries import APP_AGENT, TRACER, binary_path
from clprobe.target.board import Board
from tests import driver
from tests.integration.target.phone import HERE, PACKAGE
from tests.support import ROOT

ABI, APP_ID, USER = "android-x86_64", 10123, 10
FOLDERS = [Path(each) for each in os.environ.get("CLPROBE_TEST_BIONIC", "").split(":") if each]
SYSTEM = next((each for each in FOLDERS if (each / "bin/run-as").exists()), None)
pytestmark = pytest.mark.skipif(not SYSTEM, reason="opt-in: set CLPROBE_TEST_BIONIC, with run-as")

LINKER_CONFIG = """
dir.system = /system/bin
dir.system = /data
dir.vendor = /vendor/bin
[system]
namespace.default.search.paths = /system/${LIB}:/vendor/${LIB}
[vendor]
namespace.default.isolated = true
namespace.default.search.paths = /vendor/${LIB}:/system/${LIB}
"""
APP_PROCESS = """
int main(int count, char **words) {
    int (*attach)(void *, char *, void *) = dlsym(dlopen(words[1], RTLD_NOW), "Agent_OnAttach");
    attach(NULL, words[2], NULL);
    int (*run)(int, char **) = dlsym(dlopen(words[3], RTLD_NOW), "run_app");
    return run(count - 3, words + 3);
}
"""
MODEL = "libOpenCL.so", "1", "300", "12"  # the launcher's arguments


@pytest.fixture
def android(bench, monkeypatch):
    """Returns the board's root folder."""
    root = bench.folder / "root"
    shutil.copytree(SYSTEM, root / "system")
    data = root / f"data/user/{USER}/{PACKAGE}"
    for name in "vendor/bin", "vendor/lib64", "system/etc", "data/system", "data/local/tmp":
        (root / name).mkdir(parents=True, exist_ok=True)
    (data / "code_cache").mkdir(parents=True)
    for folder in root / "data", data.parent.parent, data.parent:
        folder.chmod(0o771)
        os.chown(folder, 1000, 1000)
    for folder in data, data / "code_cache":
        folder.chmod(0o700)
        os.chown(folder, *[USER * 100_000 + APP_ID] * 2)
    (root / "data/system/packages.list").write_text(
        f"{PACKAGE} {APP_ID} 1 /data/user/0/{PACKAGE} default:targetSdkVersion=30 none 0 1\n"
        "com.example.released 10124 0 /data/user/0/com.example.released default none 0 1\n"
    )
    (root / "linkerconfig").mkdir()
    (root / "linkerconfig/ld.config.txt").write_text(LINKER_CONFIG)
    install_programs(root)

    shared = [
        name for name in ("usr", "lib", "lib64", "etc", "proc", "dev") if Path("/", name).exists()
    ]
    mounts = {f"/{name}": root / name for name in shared}
    mounts[bench.adbd] = root / bench.adbd.relative_to("/")
    script = "".join(f"mkdir -p {to} && mount --rbind {it} {to} && " for it, to in mounts.items())
    script += f'exec chroot {root} /usr/bin/env PATH=/system/bin "$@"'
    bench.plug_in(under=["unshare", "--mount", "sh", "-c", script, "sh"], PHONE="/")
    monkeypatch.delenv("CLPROBE_BOARD_FOLDER")
    return root


def install_programs(root):
    def build(output, text):
        Path("part.c").write_text(f'#include "{ROOT}/native/system.h"\n{text}')
        compile_for(ABI, [Path("part.c").absolute()], root / output)

    compile_for = runpy.run_path(str(ROOT / "native/build.py"))["compile_for"]
    launcher = f'#include "{driver.HERE}/launcher.c"\n'
    build("vendor/lib64/libOpenCL.so", f'#include "{driver.HERE}/null.c"\n')
    build("vendor/bin/detect", launcher)
    build(
        "system/lib64/libapp.so",
        f"EXPORT int run_app(int, char **);\n#define main run_app\n{launcher}",
    )
    build("system/bin/app_process", APP_PROCESS)

    tools = root / "system/bin"
    (root / "bin").symlink_to("system/bin")
    for name in *subprocess.check_output("toybox", text=True).split(), "tr":
        (tools / name).symlink_to("toybox")
    for name in "am", "cmd", "dumpsys", "getprop", "logcat", "pm":
        shutil.copy(HERE / "android.sh", tools / name)
    (tools / "zygote").write_text(
        f'#!/bin/sh\nexec run-as {PACKAGE} --user {USER} app_process "$@"\n'
    )
    (tools / "zygote").chmod(0o755)
    (root / "running").mkdir()
    shutil.copytree(binary_path(TRACER, ABI).parent, root / "builds")
    state = {
        "API": 30, "RELEASE": 11, "CURRENT_USER": USER, "APP_USER": USER, "PACKAGE": PACKAGE,
        "ACTIVITY": ".Main", "ABI": "x86_64", "BOARD_ABI": "x86_64", "BUILDS": "/builds",
        "MAIN": f"'libapp.so {' '.join(MODEL)}'", "ZYGOTE": "zygote",
        "AGENT": f"/data/user/{USER}/{PACKAGE}/code_cache/startup_agents/{APP_AGENT}",
    }  # fmt: skip
    (root / "state").write_text("".join(f"{name}={value}\n" for name, value in state.items()))


def launches(result):
    return sum(each.calls for each in result.events if each.kind == "kernel")


def test_an_app_is_traced_through_the_real_run_as(android):
    result = trace(app=PACKAGE)
    assert (result.complete, launches(result), result.conditions.abi) == (True, 3600, ABI)
    assert not any(android.glob("data/user/*/*/code_cache/*"))
    assert not any(android.glob("data/local/tmp/*"))
    for app, user, words in [
        ("com.example.released", None, "is not debuggable"),
        ("com.example.other", None, "has no app"),
        (PACKAGE, 11, "has no data for user 11"),
    ]:
        with pytest.raises(ClprobeError, match=words):
            trace(app=app, user=user)


def test_a_vendor_s_program_starts_in_its_isolated_namespace(android):
    board, command = Board("127.0.0.1:7555"), ["/vendor/bin/detect", *MODEL]
    assert "CANNOT LINK" in board.shell(f"LD_PRELOAD=/builds/{TRACER} {' '.join(command)}")
    for start in [], ["sh", "-c", 'LD_LIBRARY_PATH=/vendor/lib64 nice "$@"', "sh"]:
        result = trace([*start, *command], serial=board.serial)
        assert (result.exit_code, launches(result)) == (0, 3600)
