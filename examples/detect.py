"""A stand-in for a detector that runs on an OpenCL device, yet keeps the CPU busy.

It launches 82 kernels for each of a camera's frames. docs/tutorial.md finds its fault and cures it.
"""

import argparse
import time
import zlib

import numpy as np
import pyopencl as cl
from new_processor import run_again_with_help

LAYERS = 82
VALUES = 16_384  # in each layer
FRAMES_A_SECOND = 20
WORK_ITEMS = (64,)  # one group, so that a CPU device takes one core however many it has
SOURCE = f"""
kernel void layer(global const float *input, global float *output) {{
    for (uint i = get_global_id(0); i < {VALUES}; i += get_global_size(0)) {{
        float sum = 0;
        for (uint tap = 0; tap < 9; tap++)
            sum += input[(i + tap) % {VALUES}];
        output[i] = sum / 9;
    }}
}}
"""


class Detector:
    def __init__(self) -> None:
        context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(context)
        self.tensors = [
            cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * VALUES) for _ in range(LAYERS + 1)
        ]
        try:
            program = cl.Program(context, SOURCE).build()
        except cl.RuntimeError:
            run_again_with_help()
            raise
        self.layers = [cl.Kernel(program, "layer") for _ in range(LAYERS)]
        for number, layer in enumerate(self.layers):
            layer.set_args(self.tensors[number], self.tensors[number + 1])

    def start(self, picture: np.ndarray, output: np.ndarray) -> cl.Event:
        """Hands a frame to the device. The event completes when `output` has been filled."""
        cl.enqueue_copy(self.queue, self.tensors[0], picture)
        for layer in self.layers:
            cl.enqueue_nd_range_kernel(self.queue, layer, WORK_ITEMS, WORK_ITEMS)
        done = cl.enqueue_copy(self.queue, output, self.tensors[-1], is_blocking=False)
        self.queue.flush()
        return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=40, help="how many to run (default: 40)")
    parser.add_argument("--sleep", action="store_true", help="sleep until each output is ready")
    options = parser.parse_args()

    detector = Detector()
    camera = np.random.default_rng(0)
    output = np.empty(VALUES, np.float32)
    checksum = 0
    for _ in range(options.frames):
        next_frame = time.monotonic() + 1 / FRAMES_A_SECOND
        done = detector.start(camera.random(VALUES, np.float32), output)
        if not options.sleep:
            while done.command_execution_status > cl.command_execution_status.COMPLETE:
                pass  # the fault
        done.wait()
        checksum = zlib.crc32(output.data, checksum)
        time.sleep(max(0, next_frame - time.monotonic()))
    print(f"{options.frames} frames, checksum {checksum:08x}")


if __name__ == "__main__":
    main()
