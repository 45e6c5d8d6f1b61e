"""The pyopencl engine: the native agent's twin, with the same plans, records and protocol.

It runs as a process of its own. So a driver's crash or hang cannot take the finished rounds with
it, and neither the progress bar nor the caller's threads are in the figures.
"""
