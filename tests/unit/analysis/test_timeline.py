from clprobe.analysis.attribution.timeline import make_timeline
from clprobe.formats.capture import write
from clprobe.formats.capture.read import read


def test_sensors_in_each_vendor_s_units_and_a_thread_s_load():
    files = {
        "/freq": ("cpu0 frequency", "1785600\n"),
        "/gpuclk": ("GPU frequency", "585000000"),
        "/zone0": ("CPU temperature", "41500"),
        "/zone1": ("CPU temperature", "473"),
        "/gpubusy": ("GPU load", "  250  1000"),
        "/broken": ("GPU temperature", "error"),
    }
    records = [write.note(f"sensor/{path}", text) for path, (_, text) in files.items()]
    records += [write.sample(n * 10**8, n * 10**9, (0, 0), {7: n * 10**8}) for n in range(3)]
    names = {path: name for path, (name, _) in files.items()}
    timeline = make_timeline([read(write.HEADER + b"".join(records))], {7: "app"}, names, 0)

    assert {each.name: (*each.values, each.unit) for each in timeline.sensors} == {
        "cpu0 frequency": (1785.6, "MHz"),
        "GPU frequency": (585, "MHz"),
        "CPU temperature": (47.3, "°C"),
        "GPU load": (25, "%"),
    }
    assert (timeline.time_ms, timeline.threads[0].single_core_pct) == ([1000, 2000], [10, 10])
