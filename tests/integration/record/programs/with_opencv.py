"""OpenCV's dnn module, on a small network described in Darknet's format."""

import sys

import cv2
import numpy as np

LAYER = "[convolutional]\nfilters=4\nsize=1\nactivation=logistic\n[maxpool]\nsize=2\nstride=2\n"
random = np.random.default_rng(0)
weights = np.array([0, 2, 0, 0, 0], "i4").tobytes() + random.normal(size=64).astype("f4").tobytes()
description = f"[net]\nwidth=16\nheight=16\nchannels=3\n{LAYER * 2}".encode()
net = cv2.dnn.readNetFromDarknet(np.frombuffer(description, "u1"), np.frombuffer(weights, "u1"))
net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
for _ in range(int(sys.argv[1])):
    net.setInput(random.normal(size=(1, 3, 16, 16)).astype("f4"))
    print("output", net.forward().tobytes().hex())
