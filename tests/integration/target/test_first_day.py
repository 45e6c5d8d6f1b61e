"""What a first phone, car or laptop may bring: other word sizes, users and line ends."""

import os
import platform
import re
import signal
import subprocess
from pathlib import Path

import pytest

from clprobe import ClprobeError, load, trace
from clprobe.cli import library
from clprobe.target import board
from clprobe.target.binaries import EXEC_HOOK, TRACER, WRAP_SCRIPT, binary_path
from tests import driver
from tests.support import ROOT, interrupt_at, require

# Windows has no sessions. It keeps Ctrl-C from a child only if that has a process group of its own.
LIKE_WINDOWS = """
import subprocess
subprocess.CREATE_NEW_PROCESS_GROUP, begin = 512, subprocess.Popen.__init__
def as_on_windows(self, *arguments, start_new_session=False, creationflags=0, **others):
    begin(self, *arguments, start_new_session=creationflags == 512, **others)
subprocess.Popen.__init__ = as_on_windows
"""


def tool(name, script):
    """Returns a PATH on which it comes first."""
    (path := Path("tools", name).absolute()).parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return f"{path.parent}:{os.environ['PATH']}"


def test_each_program_gets_the_library_of_its_word_size(bench, c_folder, monkeypatch, capfd):
    """The board claims to be a phone, and gets this machine's builds in place of Android's."""
    require(platform.machine() == "x86_64", "needs an x86-64 machine")
    bare = "-m32", "-nostdlib", "-static", "-ffreestanding", "-fno-pie", "-fno-stack-protector"
    source = Path(__file__).with_name("print_environment.c")
    subprocess.run(["cc", *bare, source, "-o", small := bench.folder / "small"], check=True)
    builds = {
        TRACER: binary_path(TRACER, "linux-x86_64"),
        EXEC_HOOK: driver.build(ROOT / "native/exec/preloads.c", c_folder, *driver.SHARED),
    }
    for abi in "android-arm64", "android-armv7":
        assert binary_path(EXEC_HOOK, abi).exists()
    monkeypatch.setattr(board, "binary_path", lambda name, abi: builds[name])
    properties = "case $1 in *release) echo 11 ;; *abi*) echo arm64-v8a,armeabi-v7a ;; esac"
    serial = bench.plug_in(PATH=f"{tool('getprop', properties)}:{bench.folder}")

    def sizes(*command):
        assert trace(command, serial=serial).exit_code == 0
        return re.findall(r"^LD_PRELOAD=.*elf(\d+)/libclprobe.so", capfd.readouterr().out, re.M)

    assert sizes(small) == ["32"]
    assert sizes("sh", "-c", f"cd {bench.folder} && ./small; env; nice small") == ["32", "64", "32"]

    trace(
        ["sh", "-c", "LD_LIBRARY_PATH=/vendor/own small; unset LD_LIBRARY_PATH; env"], serial=serial
    )
    paths = re.findall(
        r"^LD_LIBRARY_PATH=(.*)/clprobe-\w+/clprobe-elf(\d+)$", capfd.readouterr().out, re.M
    )
    assert paths == [(f"/vendor/own:{bench.board_tmp}", "32"), (str(bench.board_tmp), "64")]

    Path("tools/getprop").write_text(f"#!/bin/sh\n{properties.replace(',armeabi-v7a', '')}\n")
    assert sizes(small) == []  # there is no build for it, so it runs untraced
    bench.assert_left_clean()


def test_a_pushed_program_without_its_execute_bit(bench):
    (program := bench.folder / "detect").write_text("#!/bin/sh\n")
    with pytest.raises(ClprobeError, match=rf"not executable.*shell 'chmod \+x {program}'"):
        trace([program], serial=bench.plug_in())
    bench.assert_left_clean()


def test_ctrl_c_on_windows_spares_adb_and_ends_with_a_report(bench, client, monkeypatch):
    serial = bench.plug_in_adreno(device_us=5000)
    Path("sitecustomize.py").write_text(LIKE_WINDOWS)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=":")
    script = f"{client} frames=99999 announce=9; true"
    flags = ["trace", "--serial", serial, "-o", "out.json", "sh", "-c", script]
    code, _ = interrupt_at(flags, "running", lambda one: os.killpg(one.pid, signal.SIGINT))
    result = load("out.json")
    assert (code, result.complete, result.cases[0].frames > 0) == (130, False, True)
    bench.assert_left_clean()


@pytest.mark.parametrize(("uid", "user"), [(10123, 0), (1010123, 10)])
def test_wrap_sh_records_in_the_cache_of_the_app_s_own_user(launcher, tmp_path, capsys, uid, user):
    library.command()
    library.command(wrap_sh=True)
    tracer, wrap_sh = map(Path, capsys.readouterr().out.splitlines())
    folder = tmp_path / "~~a1==" / "com.example.app-b2==" / "lib" / "x86_64"
    folder.mkdir(parents=True)
    (folder / TRACER).symlink_to(tracer)
    script = wrap_sh.read_text()
    (folder / "wrap.sh").write_text(script.replace("/data/user", str(tmp_path)))
    environment = {**os.environ, "PATH": tool("id", f"echo {uid}")}
    for kernels in "3", "5":
        command = ["sh", folder / "wrap.sh", *launcher, "1", "30", kernels]
        subprocess.run(command, env=environment, check=True)
    cache = tmp_path / str(user) / "com.example.app" / "cache"
    assert [loop.kernels for loop in load(cache / "clprobe").loops] == [5]
    assert [loop.kernels for loop in load(cache / "clprobe-earlier").loops] == [3]


def test_a_windows_clone_keeps_the_scripts_line_ends():
    for file in ROOT / ".gitattributes", WRAP_SCRIPT:
        Path(file.name).write_bytes(file.read_bytes())
    git = ["git", "-c", "core.autocrlf=true"]
    for step in ["init"], ["add", "."], ["checkout-index", "--all", "--prefix=clone/"]:
        subprocess.run([*git, *step], check=True, capture_output=True)
    assert b"\r" not in Path("clone/wrap.sh").read_bytes()
