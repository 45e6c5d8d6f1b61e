"""The engine's entry point. Its arguments are `devices`, or `run PLAN -- SENSOR...`."""

import pickle
from pathlib import Path

from clprobe.bench.engines.python.host import Host
from clprobe.bench.engines.python.sample import Sampler
from clprobe.bench.engines.stacks import admit_sampler


def main(command: str, *arguments: str) -> None:
    admit_sampler()
    host = Host()
    sampler = Sampler(host)  # before OpenCL is loaded, to know which threads are our own

    import pyopencl as cl

    from clprobe.bench.engines.python.device import describe_devices, prepare
    from clprobe.bench.engines.python.schedule import Run

    try:
        if command == "devices":
            describe_devices(host)
        else:
            plan = pickle.loads(Path(arguments[0]).read_bytes())
            host.set_timeout(plan.timeout_seconds)
            Run(prepare(plan, host), host, sampler).run_turns(sensors=arguments[2:])
    except cl.Error as error:
        host.end("opencl", error.code, error.routine)
    except MemoryError:
        host.end("opencl", cl.status_code.OUT_OF_HOST_MEMORY, "the engine's own allocation")
    host.end("end")
