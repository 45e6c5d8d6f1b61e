"""Shows where the host CPU goes in OpenCL inference, and what to change.

What `__all__` lists is the public API. Every other module is internal and may change.
"""

from clprobe.api import load, run, trace
from clprobe.errors import ClprobeError
from clprobe.result import Case, Finding, Result

__version__ = "2.0.0"
__all__ = ["Case", "ClprobeError", "Finding", "Result", "load", "run", "trace"]
