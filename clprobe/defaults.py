"""Defaults that the command line and the Python functions share."""

WORKLOAD = "detector"
MEMORY = "buffer"
PRECISION = "fp32"
ROUNDS = 12
FRAMES = 5
TIMEOUT_SECONDS = 45
