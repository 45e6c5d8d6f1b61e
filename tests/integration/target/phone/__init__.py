"""A board that passes for a phone with one app: Android's shell and tools, and stand-ins.

mksh and toybox are Debian's. android.sh stands in for am, run-as and the rest, and app_process.c
for the runtime. The agent and the tracer are the real ones, built for this machine.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from clprobe.target.binaries import TRACER, binary_path
from clprobe.target.packages import ANDROID_ABIS
from tests import driver
from tests.support import ROOT, require, wait_until

HERE = Path(__file__).parent
PACKAGE = "com.example.app"
RELEASES = {26: "8.0.0", 27: "8.1.0", 34: "14"}
_STAND_INS = "am", "cmd", "dumpsys", "getprop", "logcat", "pm", "run-as"


class Phone:
    def __init__(self, bench):
        require(shutil.which("mksh") and shutil.which("toybox"), "needs Debian's mksh and toybox")
        self.bench, self.folder = bench, bench.folder / "phone"
        for name in "bin", "lib", "running":
            (self.folder / name).mkdir(parents=True)
        tools = dict.fromkeys(subprocess.check_output("toybox", text=True).split(), "toybox")
        tools |= {"sh": "mksh", "tr": "tr"}  # Debian builds toybox without tr
        tools |= dict.fromkeys(_STAND_INS, HERE / "android.sh")
        for name, program in tools.items():
            (self.folder / "bin" / name).symlink_to(shutil.which(program))
        for name in "libandroid_runtime.so", "libGLESv2.so":
            shutil.copy(self.library(HERE / "app_process.c"), self.folder / "lib" / name)

    def library(self, source):
        """An app's own code is a library. Any program will do."""
        return driver.build(source, self.bench.c_folder, *driver.SHARED)

    def install(self, *main, api=34, user=0, abi="android-arm64", **state):
        """`main` is the app's library and its arguments. `state` overrides the rest."""
        self.user = user
        self.data = self.folder / f"data/user/{user}/{PACKAGE}"
        (self.data / "code_cache").mkdir(parents=True, exist_ok=True)
        self._state = {
            "api": api, "release": RELEASES[api], "current_user": user, "app_user": user,
            "package": PACKAGE, "activity": ".Main", "debuggable": "yes", "forbids_agents": "",
            "abi": ANDROID_ABIS[abi], "builds": binary_path(TRACER, abi).parent,
            "main": " ".join(map(str, main)), "worker": "",
            "tracer": binary_path(TRACER, "linux-x86_64"),
            "agent": self.library(ROOT / "native/tracer/attach/agent.c"),
            "zygote": driver.build(HERE / "app_process.c", self.bench.c_folder),
            **state,
        }  # fmt: skip
        lines = (
            f"{name.upper()}={shlex.quote(str(value))}\n" for name, value in self._state.items()
        )
        (self.folder / "state").write_text("".join(lines))

    def plug_in(self, port=7555, **knobs):
        """In a mount namespace, where mksh takes the place of the shell that adbd starts."""
        script = f'mount --bind {shutil.which("mksh")} /bin/sh && PATH={self.folder}/bin exec "$@"'
        libraries = next(self.bench.adbd.glob("usr/lib/*/android"))
        self.serial = self.bench.plug_in(
            port,
            under=["unshare", "--mount", "sh", "-c", script, "sh"],
            PHONE=str(self.folder),
            LD_LIBRARY_PATH=f"{libraries}:{self.folder / 'lib'}",
            **driver.known_cost_environment(self.bench.c_folder, name="Adreno(TM) 640", **knobs),
        )
        return self.serial

    def shell(self, script):
        self.bench.call("-s", self.serial, "shell", script)

    def running(self):
        return [int(path.name) for path in (self.folder / "running").iterdir()]

    def files(self):
        return sorted(
            str(path.relative_to(self.data)) for path in self.data.glob("code_cache/**/*")
        )

    def assert_left_clean(self, *others):
        wait_until(lambda: not self.running() and self.files() == sorted(others))
        self.bench.assert_left_clean()

    def close(self):
        for pid in self.running():
            os.kill(pid, 9)
