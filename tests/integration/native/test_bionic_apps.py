"""Opt-in (see bionic.py): the start-up agent and the cure library in an app's linker namespaces."""

import re
import shutil
import time
import zipfile

import pytest

from clprobe import load
from clprobe.formats.capture.inside import InsideKind, read_totals
from clprobe.formats.capture.read import read
from clprobe.ship.cure import Cure
from clprobe.ship.library import make_library
from clprobe.target.binaries import TRACER, binary_path
from tests.integration.inside import HERE as INSIDE
from tests.integration.native.bionic import OPT_IN
from tests.integration.native.preloading import PROGRAMS, totals

pytestmark = OPT_IN

FRAMES, LAUNCHES = 20, 100  # in programs/app.c


class App:
    def __init__(self, android, folder):
        self.android, self.data, self.libraries = android, folder / "data", folder / "app"
        self.ours = self.data / "code_cache" / "clprobe"
        self.captures = self.ours / "captures"
        self.captures.mkdir(parents=True)
        self.vendor = android.libraries("vendor")
        self.driver = android.stand_in(self.vendor / "libOpenCL.so")
        android.stand_in(self.vendor / "libCB.so")
        self.host = android.build(PROGRAMS / "app_host.c", folder / "host")
        self.steps = {
            "attach": f"attach={binary_path('libclprobe-attach.so', android.abi)}",
            "namespace": f"app={self.libraries}",
            "expire": f"remove={self.ours}/settings",
            "run": "run=libOpenCL.so",
        }
        self.build_framework(linked=False)

    def build_framework(self, linked):
        flags, libraries = ["-DLINKED"] * linked, [self.driver] * linked
        output = self.libraries / "libapp.so"
        self.android.build(PROGRAMS / "app.c", output, *flags, libraries=libraries)

    def prepare_agent(self, lease=60, **more):
        shutil.copy(binary_path(TRACER, self.android.abi), self.ours)
        settings = {"EXPIRES": int(time.time()) + lease, "CAPTURE": self.captures, **more}
        lines = [f"CLPROBE_{name}={value}\n" for name, value in settings.items()]
        (self.ours / "settings").write_text("".join(lines))

    def ship(self, strategy):
        library = make_library(Cure(strategy, None, ""), self.android.abi, "libcure.so")
        (self.libraries / "libcure.so").write_bytes(library)

    def start(self, steps, **environment):
        """Returns the driver's counts of callbacks and of flushes, and the lines in logcat."""
        words = [self.steps.get(each, f"load={each}") for each in steps.split()]
        first = self.host, f"vendor={self.vendor}"
        done = self.android.run(*first, *words, DATA=self.data, **environment)
        return *map(int, done.stdout.split()), re.findall(
            r"^logcat (.*)", done.stderr, re.MULTILINE
        )

    def signs(self):
        return [line for each in self.captures.glob("*.agent") for line in each.open()]

    def capture(self):
        [path] = self.captures.glob("*.clcap")
        return read(path.read_bytes())


@pytest.fixture
def app(android, tmp_path):
    if not android.has_linked_namespaces:
        pytest.skip("needs Android 8 or later")
    return App(android, tmp_path)


@pytest.mark.parametrize("linked", [False, True])
def test_the_agent_brings_every_launch_ioctl_and_thread_to_the_tracer(app, linked):
    app.build_framework(linked)
    app.prepare_agent(STRATEGY="callback")
    callbacks, _, _ = app.start("attach namespace libapp.so run")
    assert callbacks >= FRAMES
    assert app.signs() == ["attached\n", "loaded opencl\n"]

    kernels = {each.name: each.calls for each in load(app.captures).events if each.kind == "kernel"}
    assert kernels == {"nothing": LAUNCHES}
    capture = app.capture()
    assert read_totals(capture, InsideKind.IOCTLS).entries["calls"].max() == LAUNCHES
    facts = capture.under("thread/")
    assert [facts[key] for key in facts if key.endswith("/origin")] == ["libCB.so"]


def test_stacks_lead_from_the_driver_into_a_library_inside_the_apk(app):
    member = zipfile.ZipInfo("lib/abi/libapp.so")
    padding = 16384 - zipfile.sizeFileHeader - len(member.filename) - 4
    member.extra = b"\xff\xff" + padding.to_bytes(2, "little") + bytes(padding)
    with zipfile.ZipFile(apk := app.libraries / "base.apk", "w") as archive:
        archive.writestr(member, (app.libraries / "libapp.so").read_bytes())
    reader = app.android.build(INSIDE / "pipe_reader.c", app.data / "libreader.so")
    app.prepare_agent(STACKS=1)
    app.start(f"attach namespace {apk}!/{member.filename} run", LD_PRELOAD=reader, BUSY=1)
    stacks = load(app.captures).stacks
    ours = [count for stack, count in stacks.items() if re.search(r"libapp.so.*libCB.so", stack)]
    assert sum(ours) > sum(stacks.values()) / 2


@pytest.mark.parametrize("linked", [False, True])
def test_an_agent_that_comes_after_the_app_s_namespace_says_so(app, linked):
    app.build_framework(linked)
    app.prepare_agent(STRATEGY="callback")
    assert app.start("namespace attach libapp.so run")[0] == 0
    assert "too-late libapp.so\n" in app.signs()


@pytest.mark.parametrize("lease", [-1, 10**6])
def test_an_agent_whose_settings_have_expired_does_nothing(app, lease):
    app.prepare_agent(lease, STRATEGY="callback")
    assert app.start("attach namespace libapp.so run") == (0, 0, [])
    assert not list(app.captures.iterdir())


def test_the_cures_go_off_in_a_running_app_once_its_settings_are_gone(app):
    app.prepare_agent(STRATEGY="callback")
    assert app.start("attach expire namespace libapp.so run")[0] == 0
    assert "attached\n" in app.signs()


@pytest.mark.parametrize("linked", [False, True])
def test_the_cure_library_catches_every_launch(app, linked):
    app.build_framework(linked)
    app.ship("callback+flush=1")
    callbacks, flushes, logged = app.start("namespace libcure.so libapp.so run")
    assert (callbacks >= FRAMES, flushes >= LAUNCHES + FRAMES, logged) == (True, True, [])


@pytest.mark.parametrize("linked", [False, True])
def test_a_cure_library_that_comes_after_the_framework_says_so_once(app, linked):
    app.build_framework(linked)
    app.ship("callback")
    callbacks, _, [line] = app.start("namespace libapp.so libcure.so run")
    assert callbacks == 0
    assert line.startswith('5 clprobe: the cure "callback" was loaded too late: libapp.so was')


def test_the_cure_library_examines_what_the_app_loads_later(app):
    vendors = app.android.stand_in(app.libraries / "libpeek.so")
    app.android.stand_in(app.libraries / "liblate.so", [vendors])
    app.ship("flush=10")
    _, _, _, [line] = app.start("namespace libcure.so libapp.so run liblate.so run")
    assert "cannot act: liblate.so links directly to the vendor's function" in line


@pytest.mark.parametrize(
    ("order", "waits"), [("libcure.so libapp.so", FRAMES), ("libapp.so libcure.so", 0)]
)
def test_a_traced_app_has_its_cure_only_if_it_would_untraced(app, order, waits):
    app.ship("callback")
    app.prepare_agent(STRATEGY="original")
    app.start(f"attach namespace {order} run")
    assert totals(app.capture())["wait/applied"] == waits
