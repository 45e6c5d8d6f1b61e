"""The GPU against the CPU, and fall-backs."""

import pytest

from clprobe.errors import UsageError
from tests.unit.logs import writers
from tests.unit.logs.writers import ON_OPENCL, Node, explained, findings, mnn_benchmark, text

GPU_ROWS = [Node(f"Delegate/convolution_2d {n}:{n}", f"convolution_2d {n}", 5.0) for n in (0, 1)]
REFUSED = "ERROR: Following operations are not supported by GPU delegate:\nGATHER: No.\n"


def runs(log):
    return [(t["model"], t["backend"], t["frame_ms"]) for t in explained(log)["tables"]]


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("line_break", ["\n", " "])
def test_each_model_is_compared_with_itself(old, line_break):
    log = mnn_benchmark("CPU", {"small.mnn": 2.5, "large.mnn": 300}, old=old)
    log += mnn_benchmark("OpenCL", {"large.mnn": 100, "small.mnn": 7.5, "new.mnn": 900}, old=old)
    found = findings(log.replace("\n", line_break))
    assert list(found) == ["gpu-slower", "gpu-faster"]
    assert found["gpu-slower"].startswith(
        "small.mnn takes 7.5 ms on OpenCL and 2.5 ms on the CPU (4 threads): the GPU is 3.0 times"
    )
    assert "cannot tell why" in found["gpu-slower"]
    assert "large.mnn takes 100 ms on OpenCL and 300 ms" in found["gpu-faster"]


def test_the_comparison_comes_first_and_the_command_that_explains_it_last():
    log = mnn_benchmark("CPU", {"a.mnn": 40}) + mnn_benchmark("OpenCL", {"a.mnn": 60})
    lines = text(f"Mali-G52\n{log}").splitlines()
    assert lines[0] == "The GPU is slower than the CPU."
    assert lines[-1].strip() == (
        "clprobe trace --device mali --device-times -- ./benchmark.out MODELS 100 10 3"
    )


def test_a_word_processor_s_dashes_lose_no_model():
    log = mnn_benchmark("CPU", {"a.mnn": 40}).replace(" - ", " \N{EN DASH} ")
    assert runs(log) == [("a.mnn", "CPU", 40)]


def test_a_run_keeps_its_backend_where_lines_are_left_out():
    on_cpu = writers.without(mnn_benchmark("CPU", {"a.mnn": 40}), "Benchmarking")
    assert runs(on_cpu + mnn_benchmark("OpenCL", {"a.mnn": 60}))[1] == ("a.mnn", "OpenCL", 60)


def test_different_models_are_not_compared():
    named = mnn_benchmark("CPU", {"a.mnn": 40}) + mnn_benchmark("OpenCL", {"b.mnn": 60})
    assert list(findings(named)) == ["frame-time-only"]
    others = [Node("x", "Softmax", 1.0), Node("y", "Interp", 2.0)]
    on_cpu = writers.v2basic(backend=0)
    assert "gpu-slower" not in findings(on_cpu + writers.v2basic(others, backend=3, frame_ms=40))
    assert "gpu-slower" in findings(on_cpu + writers.v2basic(backend=3, frame_ms=40))


def test_a_gpu_that_mnn_could_not_start_is_not_called_slow():
    said = "Can't Find type=3 backend, use 0 instead"
    log = mnn_benchmark("CPU", {"a.mnn": 40}) + mnn_benchmark("OpenCL", {"a.mnn": 60}, said=said)
    assert runs(log) == [("a.mnn", "CPU", 40), ("a.mnn", "CPU", 60)]
    assert list(findings(log)) == ["cpu-fallback"]


def test_a_summary_of_options_compares_the_best_of_each():
    log = writers.tflite_options(
        {
            "nnapi(qti-dsp)": 3000,
            "cpu w/ 4 threads (xnnpack)": 12_000,
            "gpu-fp16": 18_000,
            "cpu w/ 1 threads": 40_000,
            "gpu-default": 50_000,
            "dsp w/ hexagon": None,
        }
    )
    assert [backend for _, backend, _ in runs(log)] == ["NNAPI", "CPU", "GPU", "CPU", "GPU"]
    assert findings(log)["gpu-slower"].startswith(
        "The model takes 18 ms on the GPU (gpu-fp16) and 12 ms on the CPU (4 threads, xnnpack)"
    )


def test_a_summary_does_not_count_its_own_runs_again():
    unused = "Though GPU delegate is explicitly applied, the model graph will not be executed"
    log = writers.tflite_run(9000) + writers.tflite_run(11_000, unused)
    log += writers.tflite_options({"cpu w/ 2 threads": 9000, "gpu-default": 11_000})
    assert [run[1:] for run in runs(log)] == [("CPU", 9), ("CPU", 11)]
    assert list(findings(log)) == ["cpu-fallback"]


def test_litert_results_each_keep_their_own_command_line():
    log = writers.litert_results(20.5) + writers.litert_results(31.25, "--use_gpu=true ")
    assert runs(log) == [("signs.tflite", "CPU", 20.5), ("signs.tflite", "GPU", 31.25)]
    assert explained(log)["tables"][0]["runs"] == 64
    assert {"gpu-slower", "start-up-cost"} == set(findings(log))


def test_litert_results_alone_name_no_backend():
    block = writers.litert_results(20.5).partition("\n")[2]
    assert runs(block) == [(None, None, 20.5)]
    delegated = "VERBOSE: Replacing 70 out of 72 node(s) with delegate (LITERT_CL) node, yielding 2"
    assert runs(f"{delegated}\n{block}") == [(None, "OpenCL", 20.5)]
    assert "2 of 72 operators" in findings(f"{delegated}\n{block}")["cpu-fallback"]


@pytest.mark.parametrize(
    ("log", "finding", "words"),
    [
        (
            f"{REFUSED}CUSTOM Nms: Nms\n9 operations will run on the GPU, and the remaining 51 "
            "operations will run on the CPU.",
            "cpu-fallback",
            "51 of 60 operators to the CPU. The backend refuses GATHER and Nms.",
        ),
        (
            f"{REFUSED}No operations will run on the GPU, and all 60 operations will run",
            "cpu-fallback",
            "The whole model ran on the CPU: the GPU delegate takes none of its 60",
        ),
        ("ERROR: TfLiteGpuDelegate Init: ADD: bad shape", "cpu-fallback", "failed to start"),
        ("ERROR: Falling back to OpenGL", "opengl-fallback", "uses-native-library"),
        ("Can't Find type=3 backend, use 0 instead", "cpu-fallback", "The whole model"),
        (
            "Don't support type TopKV2 memObject:1, a\nDon't support type TopKV2 memObject:1, b\n"
            * 2,
            "cpu-fallback",
            "left 2 operators to the CPU. The backend refuses TopKV2.",
        ),
    ],
)
def test_a_fall_back_is_answered_without_timings(log, finding, words):
    logcat = "".join(f"05-06 07:08:09.100  812  812 E app  : {x}\n" for x in log.splitlines())
    assert list(findings(logcat)) == [finding]
    assert words in findings(logcat)[finding]
    assert "no timings" in text(logcat)


def test_profiling_on_the_gpu_doubles_the_frame():
    log = writers.tflite(GPU_ROWS, frame_us=21_000, delegate=ON_OPENCL)
    assert "add up to 10 ms" in findings(log)["profiled-twice"]
    assert "outside-kernels" not in findings(log)
    assert "profiled-twice" not in findings(writers.tflite(frame_us=21_000))


@pytest.mark.parametrize(
    ("cpu_us", "finding"),
    [(8000, "gpu-slower"), (15_000, "not-comparable"), (30_000, "gpu-faster")],
)
def test_a_doubled_frame_does_not_make_the_gpu_slower(cpu_us, finding):
    log = writers.tflite_run(cpu_us) + writers.tflite(GPU_ROWS, frame_us=21_000, delegate=ON_OPENCL)
    assert {"gpu-slower", "not-comparable", "gpu-faster"} & set(findings(log)) == {finding}


@pytest.mark.parametrize(
    "heading", ["PID USER PR NI VIRT RES SHR S %CPU %MEM", "TID USER PR NI VIRT RES SHR S[%CPU]"]
)
def test_the_output_of_top_points_to_watch(heading):
    with pytest.raises(UsageError, match="clprobe watch") as error:
        explained(f"{heading}\n 301 root 20 0 1.2g 2040 612 R 98.0 1.1\n")
    assert "clprobe trace" not in str(error.value)


@pytest.mark.parametrize(
    ("before", "is_advised"),
    [("", True), ("Mali-G52", False), ("./MNNV2Basic.out a.mnn 10 0 3 516", False)],
)
def test_mnn_s_recordings_are_not_advised_where_they_are_on_or_cannot_be(before, is_advised):
    found = findings(f"{before}\n{writers.v2basic(backend=3)}")["enqueue-times-only"]
    assert ("RECORD_BATCH" in found) == is_advised
