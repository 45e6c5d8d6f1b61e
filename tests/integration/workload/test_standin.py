from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clprobe.workload.lower import lower
from clprobe.workload.shape import Shape, ShapeOp
from clprobe.workload.standin import MAX_OPERATORS, standin
from tests.unit.workload.shapes import MNN_TYPES, PHONE, make_shape

pytestmark = pytest.mark.untimed

transfers = st.none() | st.integers(0, 100_000)
ops = st.builds(ShapeOp, st.sampled_from(MNN_TYPES) | st.text(), st.floats())
shapes = st.builds(
    Shape,
    st.lists(ops, min_size=1, max_size=20).map(tuple),
    upload_bytes=transfers,
    readback_bytes=transfers,
)


@settings(max_examples=10)
@given(shape=shapes, size=st.integers(8, 40), memory=st.sampled_from(["buffer", "image"]))
def test_any_shape_gives_a_chain_that_matches_the_reference(verify_on_pocl, shape, size, memory):
    network = standin(shape, size)
    launches = lower(network, PHONE, memory, "fp32").launches
    assert len(launches) == len(shape.ops) + 2
    for before, after in pairwise(launches):
        assert before.allocations[-1] == after.allocations[0]
    verify_on_pocl(network, memory)


def test_the_deepest_standin_matches_the_reference(verify_on_pocl):
    verify_on_pocl(standin(make_shape(MAX_OPERATORS), 8), "buffer")
