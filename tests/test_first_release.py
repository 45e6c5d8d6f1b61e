"""What release 1 promised. Its files are in formats/, and its functions in test_options.py."""

import pytest
import typer

from clprobe.cli.app import build_app
from tests.docs.pages import ROOT
from tests.support import clprobe

COMMAND_LINES = """\
devices --json
run --device adreno --serial S --engine native --workload mobilenet --size 64 --memory image
run --engine pyopencl --frame-ms 48.7 --memory buffer --precision fp16 --strategy finish,poll+map
run --precision fp32 --rounds 2 --frames 3 --fps 20 --cpus 4-7 --soc sa8155p --stacks -o r.json
run --kdmips 105 --timeout 90 --output r.json
trace --device adreno --serial S --strategy original,callback --soc sa8155p --stacks -- ./detect -x
trace --kdmips 105 -o r.json ./detect --mode 64
watch --serial S --seconds 10 --soc sa8155p -o r.json com.example.app
watch --kdmips 105 1234
report r.json --format text --sort total --by-thread
report r.json --format html --sort calls -o r.html
report r.json --format markdown --sort max
report r.json --format csv --sort average
report r.json --format perfetto --sort first-end
report r.json --sort cpu
compare old.json new.json --fail-above 10
explain - --json
library android-arm64
library"""

NAMES_BY_PAGE = {
    "reference.md": "PYOPENCL_CTX ADB ANDROID_SERIAL CLPROBE_OPENCL_LIBRARY CLPROBE_BOARD_FOLDER "
    "CLPROBE_WAIT CLPROBE_CAPTURE",
    "fixing.md": "spinning-wait sleeping-wait enqueue-bound readback-bound upload-bound "
    "driver-threads app-bound wait-billed-to-copy cpu-device drift wrong-output no-opencl-calls "
    "no-kernels",
    "logs.md": "enqueue-times-only cpu-load coarse-clock barrier-dominates dominant-op "
    "start-up-cost framework-overhead warm-up-counted incomplete-log figures-disagree "
    "mnn-v2basic mnn-timeprofile paddle",
}


@pytest.mark.parametrize("line", COMMAND_LINES.splitlines())
def test_its_command_lines_are_still_accepted(line):
    name, *arguments = line.split()
    typer.main.get_command(build_app()).commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", NAMES_BY_PAGE)
def test_its_variables_and_ids_are_still_in_the_code_and_the_docs(page):
    files = [*ROOT.glob("clprobe/**/*.py"), *ROOT.glob("native/**/*.c")]
    source = "".join(path.read_text() for path in files)
    manual = (ROOT / "docs" / page).read_text()
    for name in NAMES_BY_PAGE[page].split():
        assert f'"{name}"' in source
        assert f"`{name}`" in manual


def test_pyopencl_s_variable_still_chooses_the_device(monkeypatch):
    monkeypatch.setenv("PYOPENCL_CTX", "9:9")
    done = clprobe("run")
    assert done.returncode == 2
    assert "9:9" in done.stderr
