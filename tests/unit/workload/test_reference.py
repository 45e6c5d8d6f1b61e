from itertools import permutations

import numpy as np
import pytest

from clprobe.workload.builtin import NETWORKS, default_size
from clprobe.workload.reference import evaluate, make_input, tolerance
from clprobe.workload.standin import MAX_OPERATORS, standin
from tests.unit.workload.shapes import MNN_TYPES, make_shape


def separation(network, seeds):
    """How many tolerances lie between the two nearest outputs."""
    outputs = [evaluate(network, make_input(network, seed)) for seed in seeds]
    return min(
        np.abs(stale - fresh).max() / tolerance(fresh, precision)
        for stale, fresh in permutations(outputs, 2)
        for precision in ("fp32", "fp16")
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_a_seed_fixes_the_input_and_the_output(name):
    first, second = NETWORKS[name](9), NETWORKS[name](9)
    input = make_input(first, 5)
    output = evaluate(first, input)
    assert input.dtype == output.dtype == np.float32
    assert (input.shape, output.shape) == ((first.input_floats,), (first.output_floats,))
    np.testing.assert_array_equal(input, make_input(second, 5))
    np.testing.assert_array_equal(output, evaluate(second, input))


@pytest.mark.parametrize("size", [8, 13, 18, 65])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_stale_output_shows(name, size):
    assert separation(NETWORKS[name](size), range(5)) > 10


@pytest.mark.parametrize("name", NETWORKS)
def test_a_stale_output_shows_at_the_default_size(name):
    assert separation(NETWORKS[name](default_size(name, "cpu")), range(3)) > 10


def test_a_stale_output_shows_in_the_deepest_standin():
    assert separation(standin(make_shape(MAX_OPERATORS), 8), range(3)) > 10


@pytest.mark.parametrize("type", MNN_TYPES)
def test_a_long_run_of_one_type_keeps_even_a_single_float_apart(type):
    shape = make_shape(200, [type], readback_bytes=4)
    assert separation(standin(shape, 8), range(3, 7)) > 10
