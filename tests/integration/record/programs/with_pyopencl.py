"""Buffers, images and shared virtual memory, through pyopencl's own renamed loader."""

import numpy as np
import pyopencl as cl
import pyopencl.array

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
image = cl.create_image(context, cl.mem_flags.READ_WRITE, format, shape=(4, 4))
shared = cl.SVM(cl.csvm_empty(context, 64, np.float32))
whole = {"origin": (0, 0), "region": (4, 4)}
for frame in range(12):
    values = (cl.array.to_device(queue, np.arange(64, dtype="f4") + frame) * 2 + 1).get()
    cl.enqueue_copy(queue, image, values, **whole)
    cl.enqueue_copy(queue, values := np.empty_like(values), image, **whole)
    cl.enqueue_copy(queue, shared, values)
    with shared.map_ro(queue) as mapped:
        print(mapped.sum())
