"""The help that the PoCL wheel gets on a new processor, tested on any processor."""

import os
import platform
import subprocess
from contextlib import closing

from clprobe.target.local import Local
from tests.support import require

PROGRAM = r"""
#include <stdio.h>
#include <string.h>
char name[9];
void pocl_get_llvm_cpu_name(char *from) { puts(strncpy(name, from, strlen(from))); }
void other(char *from, size_t size) { puts(strncpy(name, from, size)); }
int main(void) {
    pocl_get_llvm_cpu_name("generic");
    pocl_get_llvm_cpu_name("haswell");
    other("generic", 7);
    other("cut short", 3);
    other("pad", 8);
}
"""


def test_only_pocl_s_unknown_processor_is_renamed(c_folder):
    require(platform.machine() == "x86_64", "the PoCL wheel is for Linux x86-64")
    program = c_folder / "namer"
    build = ["cc", "-fno-builtin", "-rdynamic", "-xc", "-", "-o", program]
    subprocess.run(build, input=PROGRAM, text=True, check=True)
    with closing(Local()) as local:
        added = local.wheel_environment()
        said = subprocess.check_output([program], env={**os.environ, **added}, text=True)
    assert said.split() == ["x86-64", "haswell", "generic", "cuteric", "pad"]
