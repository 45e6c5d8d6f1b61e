"""A board: Debian's real adbd, reached through the real adb.

adbd has no authentication and listens everywhere. So it and the adb server run only in a private
network namespace, with vsock denied and mDNS off.
"""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests import driver
from tests.support import require, wait_until

PORT = 7555  # outside the range that the server scans for emulators
# The board has another home, but need not compile again what other tests have.
POCL_CACHE = os.environ.get("POCL_CACHE_DIR") or Path.home() / ".cache/pocl/kcache"


class Bench:
    def __init__(self, folder, c_folder, adbd):
        self.folder, self.c_folder, self.adbd = folder, c_folder, adbd
        self.board_tmp = folder / "board"
        self.board_tmp.mkdir()
        self.started = []
        holder = self.start(["unshare", "--net", "sh", "-c", "ip link set lo up && exec sleep 600"])
        wait_until(lambda: psutil.Process(holder.pid).name() == "sleep")
        assert Path(f"/proc/{holder.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
        self.confined = [
            "nsenter", f"--net=/proc/{holder.pid}/ns/net", str(driver.build("confine", c_folder)),
            "env", "ADB_MDNS=0", f"HOME={folder}",
        ]  # fmt: skip
        self.adb = folder / "adb"
        self.adb.write_text(f'#!/bin/sh\nexec {shlex.join(self.confined)} adb "$@"\n')
        self.adb.chmod(0o755)
        self.start([self.adb, "nodaemon", "server"])
        self.wait_for_port(5037, holder)
        self.holder = holder

    def start(self, command, **options):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.started.append(subprocess.Popen(command, **quiet, **options))
        return self.started[-1]

    def wait_for_port(self, port, holder):
        tables = [Path(f"/proc/{holder.pid}/net", name) for name in ("tcp", "tcp6")]
        wait_until(
            lambda: any(f":{port:04X} " in each.read_text() for each in tables if each.exists())
        )

    def plug_in(self, port=PORT, under=(), **environment):
        """Returns the board's serial. Only the board's side gets `under` and the environment."""
        libraries = next(self.adbd.glob("usr/lib/*/android"))
        self.daemon = self.start(
            [*self.confined, *under, self.adbd / "usr/sbin/adbd"],
            env={
                "PATH": os.environ["PATH"], "LD_LIBRARY_PATH": str(libraries),
                "ADBD_PORT": str(port), "TMPDIR": str(self.board_tmp), **environment,
                "POCL_CACHE_DIR": str(POCL_CACHE),
            },
        )  # fmt: skip
        self.wait_for_port(port, self.holder)
        serial = f"127.0.0.1:{port}"
        self.call("connect", serial)
        self.call("-s", serial, "wait-for-device")
        return serial

    def plug_in_adreno(self, port=PORT, **knobs):
        name = "Adreno(TM) 640, simulated"
        return self.plug_in(
            port, **driver.known_cost_environment(self.c_folder, name=name, **knobs)
        )

    def call(self, *arguments):
        subprocess.run([self.adb, *arguments], check=True, capture_output=True, timeout=20)

    def processes(self):
        """Those that were started with a file of ours on the board."""
        everything = psutil.process_iter(["cmdline"])
        return [p for p in everything if str(self.board_tmp) in " ".join(p.info["cmdline"] or [])]

    def assert_left_clean(self):
        wait_until(lambda: not self.processes() and not any(self.board_tmp.iterdir()))

    def close(self):
        for process in reversed(self.started):
            process.kill()
            process.wait()


@pytest.fixture
def bench(tmp_path, c_folder, system_pocl, monkeypatch):
    adbd = os.environ.get("CLPROBE_TEST_ADBD")
    require(adbd, "needs CLPROBE_TEST_ADBD: a folder made by .ci/unpack-adbd")
    require(all(map(shutil.which, ("adb", "ip", "nsenter"))), "needs adb and iproute2")
    require(os.geteuid() == 0, "needs root, for a private network namespace")
    bench = Bench(tmp_path, c_folder, Path(adbd))
    monkeypatch.setenv("ADB", str(bench.adb))
    monkeypatch.setenv("CLPROBE_BOARD_FOLDER", str(bench.board_tmp))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` has us ignore it
    yield bench
    bench.close()
