"""The checks whose faults cannot be planted in a driver, on results that have them."""

from dataclasses import replace

import pytest

from clprobe.doctor import instruments
from clprobe.doctor.device_under_test import Failure, Skip
from clprobe.doctor.tracing import agreement
from clprobe.formats.checkup import anonymous
from clprobe.result import Sensor, Timeline
from tests.invented import factory


def with_cpu(case, phase, change):
    cpu = {**case.series.cpu_ms, phase: [change(each) for each in case.series.cpu_ms[phase]]}
    return replace(case, series=replace(case.series, cpu_ms=cpu))


def with_case(case):
    return replace(factory.run(), cases=[case])


@pytest.mark.parametrize("phase", ["upload", "enqueue", "wait", "readback"])
@pytest.mark.parametrize("factor", [0.8, 1.25])
def test_the_tracer_must_agree_with_the_agent_in_each_phase(phase, factor):
    agent = with_cpu(factory.case(), phase, lambda _: 4.0)
    assert "agrees" in agreement(agent, with_cpu(agent, phase, lambda cpu: cpu * 1.05))
    with pytest.raises(Failure, match=phase):
        agreement(agent, with_cpu(agent, phase, lambda cpu: cpu * factor))


def test_the_tracer_must_not_lose_a_thread():
    agent = factory.case()
    with pytest.raises(Failure, match="other threads"):
        agreement(replace(agent, process_cpu_ms=2 * agent.process_cpu_ms), agent)


def test_a_clock_that_moves_only_at_the_tick_is_found():
    assert "resolves" in instruments.cpu_clock(factory.run())
    with pytest.raises(Failure, match="stood still"):
        instruments.cpu_clock(with_case(with_cpu(factory.case(), "upload", lambda _: 0.0)))


@pytest.mark.parametrize("factor", [0, -1, 1e-6, 1000])
def test_device_times_in_the_wrong_unit_are_found(factor):
    result = factory.run()
    assert "Kernels take" in instruments.device_clock(result)
    wrong = [replace(each, device_ms=each.device_ms * factor) for each in result.operators]
    with pytest.raises(Failure):
        instruments.device_clock(replace(result, operators=wrong))


@pytest.mark.parametrize("share", [-0.1, 0.1])
def test_threads_that_do_not_add_up_are_found(share):
    case = factory.case()
    cpu = replace(case.cpu_ms, unattributed=share * case.process_cpu_ms)
    with pytest.raises(Failure, match="of the process's clock"):
        instruments.adding_up(with_case(replace(case, cpu_ms=cpu)))


def test_sensors_must_answer_and_make_sense():
    def reading(value):
        sensor = Sensor("CPU temperature", "°C", [0], [value])
        return replace(factory.run(), timeline=Timeline(sensors=[sensor]))

    assert instruments.sensors(reading(41.2), {"CPU temperature"}) == "CPU temperature 41 °C."
    with pytest.raises(Failure, match="900"):
        instruments.sensors(reading(900), {"CPU temperature"})
    with pytest.raises(Failure, match="GPU load"):
        instruments.sensors(reading(41), {"CPU temperature", "GPU load"})
    with pytest.raises(Skip):
        instruments.sensors(reading(41), set())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("'/home/ann/venv/libclprobe.so' cannot", "'.../libclprobe.so' cannot"),
        ("in /home/Ann Lee/.cache/pocl/a.cl:3: error", "in .../a.cl:3: error"),
        (r"C:\Users\ann\adb.exe failed", ".../adb.exe failed"),
        ("/data/data/com.termux/files/usr/lib/x.so", ".../x.so"),
        ("lost R58M123. R58M1234 is not it", "lost SERIAL. R58M1234 is not it"),
        (
            "/vendor/lib64/libOpenCL.so, /sys/class/kgsl/x",
            "/vendor/lib64/libOpenCL.so, /sys/class/kgsl/x",
        ),
        ("OpenCL 2.0 Adreno(TM) 640, build 05/12/21", "OpenCL 2.0 Adreno(TM) 640, build 05/12/21"),
    ],
)
def test_what_names_a_person_or_a_phone_is_taken_out(text, shown):
    assert anonymous(text, {"R58M123": "SERIAL", "/home/Ann Lee": "..."}) == shown
