"""Replay acts only while every call is seen, and goes on wherever that is so."""

import pytest

from clprobe.formats.records import TallyKind
from tests import driver
from tests.integration.native.preloading import PROGRAMS, preloaded, recorded, run, totals

LAUNCHES = 30 * 24  # in programs/reaching.c
LIBRARY = "-shared", "-fPIC"


@pytest.fixture(scope="module")
def program(compiled):
    return compiled(PROGRAMS / "reaching.c", "-rdynamic")


@pytest.fixture(scope="module")
def expected(program, c_folder):
    return run(program, "callback", **driver.known_cost_environment(c_folder)).stdout


@pytest.fixture
def plugin(known, tmp_path):
    known()

    def reading(way):
        flags = [f"-DREAD={way}"] * bool(way)
        if way == "vendors":
            (tmp_path / "vendor").mkdir()
            vendor = driver.build(PROGRAMS / "plugin.c", tmp_path / "vendor", *LIBRARY, "-DVENDOR")
            flags += ["-Wl,--no-as-needed", str(vendor)]
        if way == "by_next":
            flags += ["-Wl,--no-as-needed", "-lOpenCL"]
        return driver.build(PROGRAMS / "plugin.c", tmp_path, *LIBRARY, *flags)

    return reading


def replayed_share(capture):
    return totals(capture)["replay/applied"] / LAUNCHES


@pytest.mark.parametrize(
    ("how", "way", "reason"),
    [
        ("deep", "linked", "libplugin.so is bound to the driver's own clEnqueueReadBuffer"),
        ("deep", "by_name", "libplugin.so is bound to the C library's own dlsym"),
        ("apart", "linked", "libplugin.so is loaded with dlmopen"),
        ("plainly", "vendors", "links directly to the vendor's function clEnqueuePeekVENDOR"),
        ("plainly", "by_next", "libplugin.so uses RTLD_NEXT to look up clEnqueueReadBuffer"),
        ("plainly", "by_version", "libplugin.so may look OpenCL's functions up with dlvsym"),
    ],
)
def test_a_way_past_the_hooks_ends_replay_before_it_is_used(
    program, expected, plugin, how, way, reason
):
    output, capture = recorded("replay", program, how, plugin(way))
    assert output == expected
    assert 0 < replayed_share(capture) < 0.5
    assert [note.endswith(reason) for note in capture.values("unseen")] == [True]


def test_nothing_is_held_until_a_library_that_another_thread_loads_is_examined(
    program, expected, plugin
):
    assert preloaded("replay", program, "silently", plugin("vendors")).stdout == expected


@pytest.mark.parametrize(
    ("how", "way"), [("callback", ""), ("plainly", "linked"), ("plainly", "by_name"), ("deep", "")]
)
def test_replay_goes_on_where_every_call_is_still_seen(program, expected, plugin, how, way):
    output, capture = recorded("replay", program, how, plugin(way))
    assert output == expected
    assert replayed_share(capture) > 0.6
    assert not capture.values("unseen")


@pytest.mark.parametrize(
    "flags", [LIBRARY, (*LIBRARY, "-DAT_ONCE"), ("-c", "-fvisibility=hidden")], ids=str
)
def test_a_framework_s_own_wrappers_hide_nothing(expected, plugin, tmp_path, flags):
    wrapper = driver.build(PROGRAMS / "wrapper.c", tmp_path, *flags)
    program = driver.build(PROGRAMS / "reaching.c", tmp_path, "-Wl,--no-as-needed", str(wrapper))
    output, capture = recorded("replay", program, "plainly", plugin(""))
    assert output == expected
    assert totals(capture, TallyKind.KERNEL) == {"blend": LAUNCHES}
    assert replayed_share(capture) > 0.6
