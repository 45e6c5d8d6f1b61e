"""Each format's rows are read as the code that prints them means them."""

import pytest

from tests.unit.logs import writers
from tests.unit.logs.writers import NODES, ON_OPENCL, Kernel, Node, explained, findings, without


def tables(log):
    return explained(log)["tables"]


def rows(table):
    return [(op["type"], op["calls"], round(op["total_ms"], 6)) for op in table["ops"]]


BY_TYPE = [("Convolution", 2, 3.7184), ("Pooling", 1, 0.1337), ("UnaryOp", 1, 0.0412)]


@pytest.mark.parametrize(
    ("command", "backend"),
    [
        ("`./timeProfile.out m.mnn 1 3 1x3x8x8`", "OpenCL"),
        ("$ ./timeProfile.out m.mnn 3 0 1x3x8x8 3", "CPU"),
        ("adb shell ./timeProfile.out m.mnn 3", None),
        ("./timeProfile.out m.mnn 1 3\nCan't Find type=3 backend, use 0 instead", "CPU"),
        ("", None),
    ],
)
def test_a_command_line_gives_the_backend_of_its_own_run_only(command, backend):
    log = f"{writers.v2basic(backend=7)}{command}\n{writers.timeprofile()}{writers.timeprofile()}"
    assert [table["backend"] for table in tables(log)] == ["Vulkan", backend, backend, None, None]


@pytest.mark.parametrize("runs", [1, 7, 100])
def test_modulebasic_totals_become_one_frame(runs):
    operators, types = tables(writers.modulebasic(runs=runs, frame_ms=4.25))
    assert rows(operators) == [(node.type, 1, node.ms) for node in NODES]
    assert rows(types) == BY_TYPE
    assert (types["runs"], types["frame_ms"], types["backend"]) == (runs, 4.25, "OpenCL")
    assert operators["same_time_as"] == 1


def test_modulebasic_takes_its_runs_from_the_command_line_if_the_counts_are_ambiguous():
    log = without(writers.modulebasic(NODES[2:]), "] :")
    assert rows(tables(f"./ModuleBasic.out m.mnn data 4 3 10\n{log}")[0]) == BY_TYPE[:1]


@pytest.mark.parametrize("age", [1, 2])
def test_older_modulebasic_does_not_count_operators(age):
    log = writers.modulebasic(age=age)
    assert rows(tables(log)[0]) == [(kind, 1, cost) for kind, _, cost in BY_TYPE]
    assert "3 types of operator" in writers.text(log)
    assert "--workload" not in writers.text(log)


def test_the_oldest_modulebasic_only_enqueues():
    assert list(findings(writers.modulebasic(age=2, frame_ms=40))) == ["enqueue-times-only"]


def test_modulebasic_without_rows_gives_the_frame_time():
    log = writers.modulebasic([], frame_ms=12.5) + writers.v2basic(age=1, frame_ms=4)
    assert [(each["tool"], each["frame_ms"], each["complete"]) for each in tables(log)] == [
        ("mnn-modulebasic", 12.5, True),
        ("mnn-v2basic", 4, True),
    ]


def test_frames_of_kernel_times_are_averaged():
    slower = {name: 3 * us for name, us in writers.KERNELS.items()}
    log = writers.kernel_times(readback_us=50) + writers.kernel_times(slower, readback_us=150)
    (table,) = tables(log)
    assert (table["runs"], table["times"], table["backend"]) == (2, "device", "OpenCL")
    assert rows(table) == [
        ("Raster", 1, 0.08),
        ("ConvBuf2D", 1, 1.8),
        ("Pooling", 1, 0.12),
        ("Raster", 1, 0.2),
        ("outputFormatTransform", 1, 0.1),
    ]
    assert list(findings(log)) == ["dominant-op"]
    assert "78.3% of the device's time" in findings(log)["dominant-op"]


def test_a_damaged_frame_of_kernel_times_stays_out_of_the_mean():
    frame = writers.kernel_times()
    whole, damaged = tables(frame + without(frame, "ConvBuf2D") + frame)
    assert (whole["runs"], whole["complete"], damaged["complete"]) == (2, True, False)


def test_kernel_times_amid_a_run_do_not_damage_its_table():
    log = writers.v2basic(backend=3, frame_ms=40)
    log = log.replace("time:\n", "time:\n" + writers.kernel_times(readback_us=100) * 3)
    assert [(table["tool"], table["complete"]) for table in tables(log)] == [
        ("mnn-kernel-time", True),
        ("mnn-v2basic", True),
    ]
    assert "only 1.2 of the 40 ms" in findings(log)["outside-kernels"]


def test_paddle_lite_has_the_hosts_time_and_the_devices():
    (table,) = tables(writers.paddle_lite())
    assert [(op["name"], op["calls"], op["total_ms"], op.get("gpu_ms")) for op in table["ops"]] == [
        ("HostToOpenCL", 1, 0.5, 0.5),
        ("conv2d_3x3_opt", 2, 0.5, 8),
        ("pool_max", 1, 1, 1.5),
        ("NotImpl", 1, 0.5, None),
    ]
    found = findings(writers.paddle_lite())
    assert list(found) == ["enqueue-cost", "cpu-fallback", "dominant-op"]
    assert "2.5 ms on the host and 10 ms on the device" in found["enqueue-cost"]
    assert "3 kernels accounts for 1.5 ms" in found["enqueue-cost"]
    assert "1 operator to the CPU, at 0.5 ms a frame, 20.0%" in found["cpu-fallback"]
    assert "conv2d takes 80.0% of the device's time" in found["dominant-op"]


def test_a_cut_paddle_lite_table_keeps_its_shares():
    found = findings(without(writers.paddle_lite(), "pool_max"))
    assert "conv2d takes 80.0%" in found["dominant-op"]
    assert "60.0% of the total time" in found["incomplete-log"]


def test_paddle_lite_on_the_cpu():
    kernels = [
        Kernel(k.type, k.function, k.device_ms, 0, "arm/float/NCHW") for k in writers.LITE_KERNELS
    ]
    (table,) = tables(writers.paddle_lite(kernels[1:4]))
    assert (table["backend"], table["times"]) == ("CPU", "work")
    assert rows(table) == [("conv2d", 2, 8), ("pool2d", 1, 1.5)]


@pytest.mark.parametrize(("scale", "main"), [(1, 4), (0, 2)], ids=["long", "within the warm-up"])
def test_only_the_last_paddle_lite_table_of_a_program_is_explained(scale, main):
    log = "".join(writers.paddle_lite(concise=False, scale=each) for each in (0, 2, 1))
    log += writers.paddle_lite(stage="Create", scale=scale) + writers.paddle_lite(scale=scale)
    first = [None if place in (main, 3) else main for place in range(5)]
    assert [table["same_time_as"] for table in tables(log + log)][:5] == first
    assert {finding["table"] for finding in explained(log + log)["findings"]} == {main, main + 5}


def test_tflite_keeps_initialisation_and_repeats_apart():
    found = tables(writers.tflite())
    assert [(table["times"], table["same_time_as"]) for table in found] == [
        ("preparation", 1),
        ("preparation", None),
        ("work", 3),
        ("work", None),
    ]
    assert [op["name"] for op in found[2]["ops"]] == [node.name for node in writers.TFLITE_NODES]
    assert rows(found[3])[:2] == [("CONV_2D", 2, 8), ("Fully Connected (NC, F32) GEMM", 1, 1.5)]
    assert (found[3]["frame_ms"], found[3]["runs"], found[3]["backend"]) == (10.4, 50, "CPU")
    assert list(findings(writers.tflite())) == ["dominant-op"]


@pytest.mark.parametrize("start_column", [False, True])
def test_a_tflite_operator_costs_its_average_times_its_calls(start_column):
    operators, _ = tables(writers.tflite_profile(start_column=start_column, calls=4))
    assert rows(operators) == [(node.type, 4, node.ms) for node in writers.TFLITE_NODES]


@pytest.mark.parametrize(
    ("delegate", "backend", "finding"),
    [
        (ON_OPENCL, "OpenCL", "gpu-slower"),
        (
            "INFO: Initialized OpenGL-based API.\nExplicitly applied GPU delegate",
            "OpenGL",
            "gpu-slower",
        ),
        ("Created TensorFlow Lite XNNPACK delegate for CPU.", "CPU", "frame-time-only"),
        (
            "Though GPU delegate is explicitly applied, the model graph will not",
            "CPU",
            "cpu-fallback",
        ),
        ("Explicitly applied EXTERNAL delegate", None, "frame-time-only"),
        ("Use gpu: [1]", None, "frame-time-only"),
    ],
)
def test_each_tflite_run_has_its_own_backend_and_frame(delegate, backend, finding):
    log = writers.tflite_run(2_500_000, delegate) + writers.tflite_run(7250)
    assert [(t["backend"], t["frame_ms"]) for t in tables(log)] == [(backend, 2500), ("CPU", 7.25)]
    assert list(findings(log)) == [finding]


def test_a_tflite_log_that_ends_after_the_warm_up_says_so():
    log = writers.tflite_run(start_up_ms=4200)
    cut = log[: log.rindex("INFO: Running")]
    assert tables(cut)[0]["frame_ms"] == 20.8
    assert "warm-up" in findings(cut)["incomplete-log"]
    assert "4.2 s" in findings(cut)["start-up-cost"]


def test_a_delegate_holds_its_inner_rows():
    model = [Node("[out]:9", "TfLiteGpuDelegateV2", 9.0), Node("[boxes]:10", "TOPK_V2", 1.0)]
    inner = [Node(f"Delegate/convolution_2d {n}:{n}", f"convolution_2d {n}", 3.0) for n in (0, 1)]
    left = "40 operations will run on the GPU, and the remaining 1 operations will run on the CPU."
    log = writers.tflite(model, delegate=f"{left}\n{ON_OPENCL}")
    found = findings(f"{log}Delegate internal: \n{writers.tflite_profile(inner)}")
    assert list(found) == ["profiled-twice", "cpu-fallback", "container-op"]
    assert "convolution_2d computes longest (60.0%)" in found["container-op"]


def test_tflite_kernels_that_leave_most_of_the_frame():
    nodes = [
        Node(
            "Delegate/convolution_2d 0 -> add 1 -> relu 2:0",
            "convolution_2d 0 -> add 1 -> relu 2",
            2.0,
        )
    ]
    found = findings(writers.tflite(nodes, delegate=ON_OPENCL))
    assert "only 2 of the 10.4 ms" in found["outside-kernels"]
    assert found["dominant-op"].startswith("convolution_2d -> add -> relu takes")


def test_tflite_tables_pasted_one_after_another_are_all_read():
    slow = [node._replace(ms=2 * node.ms) for node in writers.TFLITE_NODES]
    orders = [
        writers.tflite_profile(nodes).split("Top by")[0] for nodes in (writers.TFLITE_NODES, slow)
    ]
    assert [table["frame_ms"] for table in tables("".join(orders))] == [10, 20]
