from dataclasses import replace

import pytest

from clprobe.errors import UsageError
from clprobe.result import Device
from clprobe.workload import sources
from clprobe.workload.builtin import NETWORKS
from clprobe.workload.lower import lower
from tests.unit.workload.shapes import PHONE

DETECTOR = NETWORKS["detector"](65)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("memory", ["buffer", "image"])
def test_only_the_layout_conversions_touch_the_hosts_floats(memory, precision):
    program = lower(DETECTOR, PHONE, memory, precision)
    types = [operator.type for operator in DETECTOR.operators]
    assert [launch.type for launch in program.launches] == ["Layout", *types, "Layout"]
    for index, floats, launch in (
        (program.input, DETECTOR.input_floats, program.launches[0]),
        (program.output, DETECTOR.output_floats, program.launches[-1]),
    ):
        assert [user for user in program.launches if index in user.allocations] == [launch]
        assert program.allocations[index].size == 4 * floats
        assert program.allocations[index].image is None


def test_weights_stay_in_buffers_and_fp16_halves_them():
    full, half = (lower(DETECTOR, PHONE, "image", precision) for precision in ("fp32", "fp16"))
    assert {(a.data, a.half) for a in full.allocations if a.image} == {(b"", False)}
    assert {(a.data, a.half) for a in half.allocations if a.image} == {(b"", True)}
    assert [len(a.data) for a in full.allocations] == [2 * len(a.data) for a in half.allocations]


@pytest.mark.parametrize(("limit", "group"), [(1024, 64), (48, 48), (1, 1), (0, 64)])
def test_all_launches_share_one_work_group_size_within_the_limit(limit, group):
    program = lower(DETECTOR, replace(PHONE, max_work_group_size=limit), "buffer", "fp32")
    assert {launch.local_size for launch in program.launches} == {(group, 1)}
    assert {launch.global_size[0] % group for launch in program.launches} == {0}


@pytest.mark.parametrize(
    ("lack", "message"),
    [
        ({"extensions": ()}, "lacks cl_khr_fp16.*--precision fp32"),
        ({"max_image_width": 0}, "does not support images.*--memory buffer"),
        ({"max_image_width": 100}, "image of 132×33.*--size.*--memory buffer"),
        ({"max_image_height": 64}, "image of 65×65.*--size"),
        ({"max_allocation_bytes": 50_000}, "in one allocation.*--size"),
        ({"memory_bytes": 2**19}, "of device memory.*has 0.5 MiB.*--size"),
    ],
)
def test_a_limit_is_named_with_the_way_round_it(lack, message):
    with pytest.raises(UsageError, match=message):
        lower(DETECTOR, replace(PHONE, **lack), "image", "fp16")


def test_a_size_that_would_overflow_the_kernels_indices_is_refused():
    with pytest.raises(UsageError, match="in one allocation"):
        lower(NETWORKS["detector"](50_000), Device("No stated limits"), "buffer", "fp32")


def test_kernels_in_the_package_come_before_the_checkouts(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_PACKAGE", tmp_path / "clprobe")
    for folder in "kernels", "clprobe/kernels":
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "family.cl").write_text(folder)
        assert sources.read_kernels("family") == sources.read_kernels("family.cl") == folder
