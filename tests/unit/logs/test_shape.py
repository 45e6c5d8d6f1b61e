from collections import Counter

import pytest

from clprobe.errors import UsageError
from clprobe.logs import shape
from tests.unit.logs import writers
from tests.unit.logs.writers import NODES, Node, timeprofile, v2basic, without


@pytest.fixture
def read(tmp_path):
    def read(log):
        (tmp_path / "log.txt").write_text(log)
        return shape.read_shape(tmp_path / "log.txt")

    return read


def work(found):
    return [op.work for op in found.ops]


def test_the_gpu_log():
    found = shape.read_shape(writers.GPU_LOG)
    types = {"Convolution": 52, "Raster": 17, "Pooling": 8, "Interp": 3, "UnaryOp": 2}
    assert Counter(op.type for op in found.ops) == types
    assert sum(op.work for op in found.ops if op.type == "Convolution") > 95
    assert found.frame_ms == pytest.approx(41.3)
    assert any("order" in sentence for sentence in found.assumptions)


@pytest.mark.parametrize("log", [v2basic(backend=3), timeprofile()], ids=["v2basic", "timeprofile"])
def test_work_follows_the_flops(read, log):
    found = read(log)
    assert [(op.type, op.work) for op in found.ops] == [(node.type, node.flops) for node in NODES]


def test_without_flops_only_times_that_include_the_work_are_used(read):
    assert work(read(v2basic(age=3, backend=0))) == [node.ms for node in NODES]
    assert work(read(v2basic(age=3, backend=3))) == [1] * 4
    assert work(read(v2basic(age=3, frame_ms=50))) == [1] * 4


@pytest.mark.parametrize(
    "log", [timeprofile(by_name=False), without(timeprofile(), "gate")], ids=["missing", "elided"]
)
def test_the_table_of_types_stands_in_for_the_operators(read, log):
    found = read(log)
    assert [op.type for op in found.ops] == [node.type for node in NODES]
    assert work(found) == [2, 8, 45, 45]
    assert any("share its work equally" in sentence for sentence in found.assumptions)


@pytest.mark.parametrize(
    ("preamble", "elements"),
    [
        ("Input size:4096\n\t**Tensor shape**: 1, 3, 32, 32, \n", 3072),
        ("Input size:4096\n", 4096),
        ("inputDims: 1 3 8 8 \n", 192),
        ("$ ./MNNV2Basic.out net.mnn 10 0 3 4 1x3x16x16\n", 768),
    ],
)
def test_the_upload_is_the_input(read, preamble, elements):
    assert read(preamble + v2basic()).upload_bytes == 4 * elements


def test_a_cut_log_says_so_and_keeps_its_frame_time(read):
    found = read(without(v2basic(frame_ms=20), "Avg="))
    assert found.frame_ms == pytest.approx(20, rel=1e-3)
    assert any("cut" in sentence for sentence in found.assumptions)


def test_a_table_of_types_without_rows_is_passed_over(read):
    log = timeprofile().replace("0.041200", "0.000000")
    log = log[: log.index("207")] + log[log.index("Sort by time") : log.rindex("UnaryOp")]
    assert [op.type for op in read(log).ops] == ["UnaryOp"]


def test_the_first_whole_run_is_taken(read):
    found = read(without(v2basic(), "gate") + v2basic(frame_ms=9) + v2basic(frame_ms=7))
    assert found.frame_ms == 9
    assert "The log holds 3 runs; this is run 2." in found.assumptions


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (writers.merged_and_threads(), "no table of a model's operators"),
        (writers.load_block(10, 20), "no table of a model's operators"),
        (timeprofile(by_name=False).replace("\t2.000000", "\t9000000000.000000"), "at most 4,096"),
        (v2basic([Node(f"n{index}", "Raster", 0.01) for index in range(4097)]), "4,097 operators"),
        ("x" * (shape.MAX_BYTES + 1), "limit of 8 MiB"),
    ],
    ids=range(5),
)
def test_refusals(read, log, message):
    with pytest.raises(UsageError, match=message):
        read(log)


def test_the_run_on_the_gpu_is_taken_even_if_it_is_cut(read):
    gpu = without(v2basic(backend=3, frame_ms=9), "gate")
    found = read(v2basic(backend=0) + v2basic(backend=7, frame_ms=8) + gpu)
    assert (found.frame_ms, len(found.ops)) == (9, 3)
    assert "The log holds 3 runs; this is run 3, on OpenCL." in found.assumptions


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (v2basic(backend=3), ("MNN", None, "fp16")),
        (v2basic(backend=0), ("MNN", None, None)),
        ("./timeProfile.out m.mnn 9 3 1x3x8x8 132 1\n" + timeprofile(), ("MNN", "image", "fp32")),
        ("./MNNV2Basic.out m.mnn 9 0 3 68 2\n" + v2basic(), ("MNN", "buffer", "fp16")),
        (writers.modulebasic(), ("MNN", None, "fp32")),
        (writers.kernel_times(), ("MNN", "buffer", None)),
        (writers.paddle_lite(), ("Paddle-Lite", "image", None)),
        (writers.tflite(), ("LiteRT", None, None)),
    ],
    ids=range(8),
)
def test_the_settings_of_a_run_on_opencl_are_passed_on(read, log, expected):
    found = read(log)
    assert (found.framework, found.memory, found.precision) == expected


def test_work_follows_the_device_and_transfers_are_left_out(read):
    found = read(writers.paddle_lite(concise=False) + writers.paddle_lite())
    assert work(found) == [3, 5, 1.5, 0]
    assert found.frame_ms == 10
    assert not any("order" in sentence for sentence in found.assumptions)


def test_tflite_gives_the_model_and_not_its_initialisation(read):
    assert work(read(writers.tflite())) == [node.ms for node in writers.TFLITE_NODES]


def test_a_model_of_any_size_gets_the_command_that_traces_it(tmp_path):
    (tmp_path / "net.mnn").write_bytes(bytes(shape.MAX_BYTES + 1))
    with pytest.raises(UsageError, match=r"clprobe trace -- ./MNNV2Basic.out \S+net.mnn 100 0 3"):
        shape.read_shape(tmp_path / "net.mnn")


def test_a_fragment_is_not_given_the_whole_frame(read):
    found = read(without(timeprofile(by_name=False), "Convolution"))
    assert found.frame_ms == pytest.approx(NODES[0].ms + NODES[1].ms)
