"""Shows where the host CPU goes in OpenCL inference, and what to change.

What `__all__` lists is the public API. Every other module is internal and may change.
"""

__version__ = "3.0.0"
__all__ = ["Case", "ClprobeError", "Finding", "Result", "load", "run", "trace", "versus"]

# The command runs this file before it can catch Ctrl-C, so nothing is imported until it is used,
# not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from clprobe.api import Case, ClprobeError, Finding, Result, load, run, trace, versus
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'clprobe' has no attribute {name!r}")
        from clprobe import api

        return getattr(api, name)

    def __dir__():
        return [*__all__, "__version__"]
