"""OpenCV's dnn module, on a small detector's backbone described in Darknet's format."""

import sys

import cv2
import numpy as np

CONVOLUTION = "[convolutional]\nbatch_normalize=1\nfilters=8\nsize=3\npad=1\nactivation=leaky\n"
BLOCK = f"{CONVOLUTION * 2}[shortcut]\nfrom=-3\nactivation=linear\n[maxpool]\nsize=2\nstride=2\n"
LAYERS = f"{CONVOLUTION}{BLOCK * 2}{CONVOLUTION}[route]\nlayers=-1,-2\n{CONVOLUTION}"
random = np.random.default_rng(0)
values = random.uniform(0.01, 0.1, size=8000).astype("f4")
weights = np.array([0, 2, 0, 0, 0], "i4").tobytes() + values.tobytes()
description = f"[net]\nwidth=16\nheight=16\nchannels=3\n{LAYERS}".encode()
net = cv2.dnn.readNetFromDarknet(np.frombuffer(description, "u1"), np.frombuffer(weights, "u1"))
net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
for _ in range(int(sys.argv[1])):
    net.setInput(random.normal(size=(1, 3, 16, 16)).astype("f4"))
    print("output", net.forward().tobytes().hex())
