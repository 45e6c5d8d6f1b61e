"""However a program reaches OpenCL, each call goes to its own library and is seen once."""

import shutil

import pytest

from clprobe.formats.records import TallyKind
from clprobe.target.binaries import CURE, TRACER
from tests import driver
from tests.integration.native.preloading import LIBRARY, PROGRAMS, preloaded, recorded, run, totals

FRAMES, LAUNCHES = 20, 5  # in programs/app.c


@pytest.fixture
def build(system_pocl, tmp_path):
    def from_text(name, text, *flags):
        (tmp_path / f"{name}.c").write_text(text)
        return driver.build(tmp_path / f"{name}.c", tmp_path, *flags)

    return from_text


@pytest.fixture(scope="module")
def asking(compiled, launcher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("asking")
    for name in "libnull.so", "libbeside.so":
        shutil.copy(launcher[1], folder / name)
    flags = "-shared", "-fPIC", "-DPLUGIN", f"-L{folder}", "-Wl,--no-as-needed,-rpath,$ORIGIN"
    # Without optimisation, or the compiler may jump to dlsym and make the program the caller.
    plugin = driver.build(PROGRAMS / "asking.c", folder, *flags, "-O0", "-lnull")
    return compiled(PROGRAMS / "asking.c", "-rdynamic"), plugin


def launches(capture):
    return totals(capture, TallyKind.KERNEL)


def test_two_libraries_each_get_their_own_calls(compiled, launcher, tmp_path):
    drivers = [shutil.copy(launcher[1], tmp_path / name) for name in ("liba.so", "libb.so")]
    app = compiled(PROGRAMS / "app.c", *driver.SHARED)
    steps = [f"load={app}", *(f"run={each}" for each in drivers)]
    output, capture = recorded("callback", compiled(PROGRAMS / "app_host.c"), *steps)
    first, second = map(int, output.split())
    assert first == second >= FRAMES
    assert launches(capture) == {"nothing": 2 * FRAMES * LAUNCHES}


@pytest.mark.parametrize("name", [TRACER, CURE])
def test_the_linker_answers_as_it_would_without_us(asking, name):
    bare = run(*asking).stdout
    assert "default, clFinish: 0 33 " in bare
    assert "default, in a plugin, clFinish: 1 33 no error" in bare
    assert run(*asking, LD_PRELOAD=str(LIBRARY.with_name(name))).stdout == bare


EXTENSION = """
int clEndRecordingQCOM(void *recording);
#ifdef DRIVER
int clEndRecordingQCOM(void *recording) { return !recording; }
#else
int main(void) { return clEndRecordingQCOM((void *)0) != 1; }
#endif
"""


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now"])
def test_an_extension_s_function_is_seen_though_it_is_linked_directly(build, binding):
    vendor = build("vendor", EXTENSION, "-DDRIVER", *driver.SHARED)
    program = build("linked", EXTENSION, binding, "-Wl,--no-as-needed", str(vendor))
    _, capture = recorded("original", program)
    assert totals(capture, TallyKind.CALL) == {"clEndRecordingQCOM": 1}


SERVICE = """
#include <pthread.h>
static void *serve(void *unused) { return unused; }
__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    pthread_join(thread, NULL);
}
"""


@pytest.mark.parametrize(("name", "is_drivers"), [("libcamera.so", False), ("libmali.so", True)])
def test_a_thread_is_the_driver_s_by_its_library_and_not_by_its_folder(
    build, launcher, tmp_path, name, is_drivers
):
    (folder := tmp_path / "vendor" / "lib64").mkdir(parents=True)
    library = shutil.copy(build("service", SERVICE, *driver.SHARED), folder / name)
    flags = "-Wl,--no-as-needed", str(library)
    program = driver.build(driver.HERE / "launcher.c", tmp_path, *flags)
    _, capture = recorded("original", program, launcher[1], 1, 5, 5)
    origins = [path for key, path in capture.under("thread/").items() if key.endswith("/origin")]
    assert origins == [name] * is_drivers


VENDOR_COMMAND = """
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
int clEnqueuePeekVENDOR(void *queue, void *buffer, long a, long b, long c, long d, void *to) {
    int (*read_buffer)() = (*(cl_icd_dispatch **)queue)->clEnqueueReadBuffer;
    return read_buffer(queue, buffer, 1, 0L, a + b + c + d, to, 0, 0L, 0L);
}
"""


def test_a_command_that_we_do_not_know_cannot_overtake_held_launches(build, known, scenes):
    known()
    vendor = str(build("vendor", VENDOR_COMMAND, *driver.SHARED))
    expected = run(scenes, "peeks_by_extension", VENDOR=vendor).stdout
    assert preloaded("replay", scenes, "peeks_by_extension", VENDOR=vendor).stdout == expected
