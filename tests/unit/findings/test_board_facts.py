"""What clprobe knows of boards: their sensors, their names and their drivers' ioctls."""

import subprocess

import pytest

from clprobe.analysis.attribution.load import detect_soc
from clprobe.analysis.attribution.timeline import _value
from clprobe.analysis.inside.requests import describe_request
from clprobe.target.facts import SCRIPT, parse_facts

ZONES = {
    "soc": None,
    "socd": None,
    "cpu-hw-trip-0": None,
    "battery": None,
    "cpu-1-0-usr": "CPU temperature",
    "soc-thermal": "CPU temperature",
    "bigcore0-thermal": "CPU temperature",
    "gpu-thermal": "GPU temperature",
}


def test_only_real_temperatures_are_read_and_so_is_rockchip_s_gpu_load(tmp_path):
    load = tmp_path / "class/devfreq/fb000000.gpu/load"
    files, expected = {load: "76@1000000000Hz"}, {str(load): "GPU load"}
    for number, (kind, name) in enumerate(ZONES.items()):
        zone = tmp_path / f"class/thermal/thermal_zone{number}"
        files |= {zone / "type": kind, zone / "temp": "45000"}
        expected |= {str(zone / "temp"): name} if name else {}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    script = SCRIPT.replace("/sys/", f"{tmp_path}/").replace(" /proc/", f" {tmp_path}/")
    output = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    assert parse_facts(output).sensors == expected
    assert _value("GPU load", files[load]) == 76


@pytest.mark.parametrize(
    ("said", "soc"),
    [("rockchip,rk3588-evb rockchip,rk3588", "rk3588m"), ("SA8155", "sa8155p"), ("rk3568", None)],
)
def test_a_board_is_known_by_its_own_name(said, soc):
    assert detect_soc(said) == soc


@pytest.mark.parametrize(
    ("code", "name", "purpose"),
    [
        (0x6820, "HGSL_IOCTL_ISSUE_IB", "submit"),
        (0x6812, "HGSL_IOCTL_WAIT_TIMESTAMP", "wait"),
        (0x6825, "HGSL_IOCTL_MEM_ALLOC", "allocate"),
        (0x6827, "HGSL_IOCTL_MEM_MAP_SMMU", "map"),
        (0x6829, "HGSL_IOCTL_MEM_CACHE_OPERATION", "sync caches"),
        (0x4B0C, "AMDKFD_IOC_WAIT_EVENTS", "wait"),
    ],
)
def test_the_ioctls_of_hgsl_and_kfd_have_names(code, name, purpose):
    assert describe_request(code, []) == (name, purpose)
