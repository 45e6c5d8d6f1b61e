"""Launches, images and shared virtual memory, through pyopencl's own renamed loader."""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """kernel void layer(global float *to, global const float *from, float weight) {
    int i = get_global_id(0);
    to[i] = from[i] * weight + from[63 - i] / 2;
}"""
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
layer = cl.Kernel(cl.Program(context, SOURCE).build(), "layer")
tensors = [cl.Buffer(context, cl.mem_flags.READ_WRITE, 256) for _ in range(2)]
format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
image = cl.create_image(context, cl.mem_flags.READ_WRITE, format, shape=(4, 4))
shared = cl.SVM(cl.csvm_empty(context, 64, np.float32))
whole = {"origin": (0, 0), "region": (4, 4)}
for frame in range(int(sys.argv[1])):
    cl.enqueue_copy(queue, tensors[0], values := np.arange(64, dtype="f4") + frame)
    for n in range(12):
        layer(queue, (64,), (8,), tensors[1 - n % 2], tensors[n % 2], np.float32(n / 10))
    cl.enqueue_copy(queue, values, tensors[0])
    cl.enqueue_copy(queue, image, values, **whole)
    cl.enqueue_copy(queue, values := np.empty_like(values), image, **whole)
    cl.enqueue_copy(queue, shared, values)
    with shared.map_ro(queue) as mapped:
        print("output", mapped.tobytes().hex())
