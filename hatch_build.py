"""Puts the native code and the kernels into the wheel. No binary is kept in the repository."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent
native = runpy.run_path(str(ROOT / "native" / "build.py"))


class NativeBuild(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if native["system_clang"]() else ["ziglang>=0.14"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            native["build"](ROOT / "clprobe" / "bin", native["buildable_abis"]())
            return
        self.scratch = tempfile.TemporaryDirectory()
        native["build"](Path(self.scratch.name), native["buildable_abis"]())
        build_data["force_include"][self.scratch.name] = "clprobe/bin"
        build_data["force_include"][str(ROOT / "kernels")] = "clprobe/kernels"
