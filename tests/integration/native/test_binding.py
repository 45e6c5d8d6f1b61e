"""However a program reaches OpenCL, each call goes to its own library and is seen once."""

import shutil

import pytest

from clprobe.formats.records import TallyKind
from tests import driver
from tests.integration.native.preloading import PROGRAMS, preloaded, recorded, run, totals

FRAMES, LAUNCHES = 20, 5  # in programs/app.c


@pytest.fixture
def build(system_pocl, tmp_path):
    def from_text(name, text, *flags):
        (tmp_path / f"{name}.c").write_text(text)
        return driver.build(tmp_path / f"{name}.c", tmp_path, *flags)

    return from_text


def launches(capture):
    return totals(capture, TallyKind.KERNEL)


def test_two_libraries_each_get_their_own_calls(compiled, launcher, tmp_path):
    drivers = [shutil.copy(launcher[1], tmp_path / name) for name in ("liba.so", "libb.so")]
    app = compiled(PROGRAMS / "app.c", *driver.SHARED)
    output, capture = recorded("callback", compiled(PROGRAMS / "app_host.c"), "flat", app, *drivers)
    first, second = map(int, output.split())
    assert first == second >= FRAMES
    assert launches(capture) == {"nothing": 2 * FRAMES * LAUNCHES}


WEAK = """
#include <stdio.h>
int clGetPlatformIDs(unsigned, void *, unsigned *) __attribute__((weak));
int main(void) {
    unsigned count = 9;
    puts(clGetPlatformIDs && !clGetPlatformIDs(0, NULL, &count) && count ? "OpenCL" : "CPU");
}
"""


def test_a_program_that_links_weakly_goes_on_without_opencl(build):
    program = build("weak", WEAK)
    assert preloaded("callback", program).stdout == run(program).stdout == "CPU\n"


FORWARDER = """
#include <dlfcn.h>
static int (*launch)(), (*read_buffer)();
__attribute__((constructor)) static void load(void) {
    void *real = dlopen("libOpenCL.so.1", RTLD_NOW);
    launch = dlsym(real, "clEnqueueNDRangeKernel");
    read_buffer = dlsym(real, "clEnqueueReadBuffer");
}
#define NINE long a, long b, long c, long d, long e, long f, long g, long h, long i
int clEnqueueNDRangeKernel(NINE) { return launch(a, b, c, d, e, f, g, h, i); }
int clEnqueueReadBuffer(NINE) { return read_buffer(a, b, c, d, e, f, g, h, i); }
"""


def test_a_framework_s_own_forwarders_hide_nothing(build, known, tmp_path):
    known(device_us=1000)
    forwarder = build("forwarder", FORWARDER, *driver.SHARED)
    program = driver.build(PROGRAMS / "scenes.c", tmp_path, "-Wl,--no-as-needed", str(forwarder))
    _, capture = recorded("callback+replay", program, "steady")
    assert launches(capture) == {"blend": 20 * 12}
    assert totals(capture)["wait/applied"] == 20
    assert totals(capture)["replay/applied"] > 0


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
#include <dlfcn.h>
int clEnqueuePeekVENDOR(void *queue, void *buffer, long a, long b, long c, long d, void *to) {
    static int (*read_buffer)();
    read_buffer = dlvsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueReadBuffer", "OPENCL_1.0");
    return read_buffer(queue, buffer, 1, 0L, a + b + c + d, to, 0, 0L, 0L);
}
"""


def test_a_command_that_we_do_not_know_cannot_overtake_held_launches(build, known, scenes):
    known()
    vendor = str(build("vendor", VENDOR_COMMAND, "-D_GNU_SOURCE", *driver.SHARED))
    expected = run(scenes, "peeks_by_extension", VENDOR=vendor).stdout
    assert preloaded("replay", scenes, "peeks_by_extension", VENDOR=vendor).stdout == expected
