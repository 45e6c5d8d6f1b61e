"""clprobe's own files: the capture, the result and doctor's checkup."""
