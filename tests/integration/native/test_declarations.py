"""What the C code declares for itself agrees with Khronos's headers, and with Python."""

import graphlib
import re
import subprocess

import pytest

from clprobe.formats import records
from tests.support import ROOT

NATIVE = ROOT / "native"
NOT_IN_KHRONOS_HEADERS = "QCOM", "loadOpenCLPointer"
KHRONOS = """
#define CL_TARGET_OPENCL_VERSION 300
#define CL_ENABLE_BETA_EXTENSIONS
#include <CL/cl.h>
#include <CL/cl_egl.h>
#include <CL/cl_ext.h>
#include <CL/cl_gl.h>
#include "types.h"
#include "functions.h"
"""


def assert_compiles(text):
    flags = [
        "-std=gnu11",
        "-fsyntax-only",
        "-Wno-deprecated-declarations",
        f"-I{NATIVE}",
        "-xc",
        "-",
    ]
    done = subprocess.run(["cc", *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def is_public(name):
    return not name.endswith(NOT_IN_KHRONOS_HEADERS)


def test_every_function_and_constant_is_as_khronos_declares_it(c_folder, system_pocl):
    functions = re.findall(r"X\([A-Z]+, [^,]+, (\w+),", (NATIVE / "functions.h").read_text())
    constants = re.findall(r"^    (CL_\w+) = (.+),$", (NATIVE / "opencl.h").read_text(), re.M)
    assert len(functions) > 100 and len(constants) > 40
    lines = [
        KHRONOS,
        "#define X(phase, result, name, ...) typedef result ours_##name(__VA_ARGS__);",
        "OPENCL_FUNCTIONS(X)",
        *(f"ours_{name} {name};" for name in filter(is_public, functions)),
        *(f'_Static_assert({n} == ({value}), "{n}");' for n, value in constants if is_public(n)),
    ]
    assert_compiles("\n".join(lines))


@pytest.mark.parametrize(
    ("struct", "dtype"),
    [
        ("span", records.SPAN),
        ("block_record", records.BLOCK),
        ("timing", records.TIMING),
        ("tally", records.TALLY),
        ("growth", records.GROWTH),
        ("growth_entry", records.GROWTH_ENTRY),
        ("batch", records.BATCH),
        ("launch_entry", records.LAUNCH_ENTRY),
        ("turn_record", records.TURN),
        ("device_time", records.DEVICE_TIME),
    ],
)
def test_a_record_is_laid_out_alike_in_c_and_in_python(c_folder, struct, dtype):
    facts = [f"sizeof(struct {struct}) == {dtype.itemsize}"]
    for name, (field, offset) in dtype.fields.items():
        facts.append(f"__builtin_offsetof(struct {struct}, {name}) == {offset}")
        facts.append(f"sizeof((struct {struct}){{0}}.{name}) == {field.itemsize}")
    assert_compiles('#include "capture.h"\n' + "".join(f'_Static_assert({f}, "");' for f in facts))


def test_kinds_and_flags_have_the_same_numbers(c_folder):
    groups = {
        "RECORD": records.Kind,
        "SPAN": records.Flag,
        "BATCH": records.BatchFlag,
        "TALLY": records.TallyKind,
    }
    facts = [f"{start}_{e.name} == {e.value}" for start, group in groups.items() for e in group]
    assert_compiles('#include "capture.h"\n' + "".join(f'_Static_assert({f}, "");' for f in facts))


def test_the_c_files_have_no_cycles():
    includes = {}
    for path in NATIVE.rglob("*.[ch]"):
        names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        used = {(path.parent / name).resolve().with_suffix("") for name in names}
        includes.setdefault(module := path.with_suffix(""), set()).update(used - {module})
    assert len(list(graphlib.TopologicalSorter(includes).static_order())) > 40
