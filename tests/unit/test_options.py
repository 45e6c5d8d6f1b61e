"""One declaration gives a command's flags and its function's arguments."""

import inspect
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import clprobe
from clprobe.errors import IncompleteError
from clprobe.formats import results
from clprobe.formats.saving import measure_and_save
from clprobe.options.declare import flags_given
from clprobe.options.run import RunOptions
from clprobe.storage.naming import OWN_FILE
from tests import support
from tests.support import FIXTURES

OLD_RUN = FIXTURES / "version-1-run.json"
FIRST_RELEASE = {
    "run": "device serial engine workload size frame_ms memory precision strategy rounds frames "
    "fps cpus soc kdmips stacks timeout output",
    "trace": "device serial strategy soc kdmips stacks output",
}


@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_every_keyword_is_a_flag_and_none_of_the_first_release_is_gone(name):
    parameters = inspect.signature(getattr(clprobe, name)).parameters.values()
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords >= set(FIRST_RELEASE[name].split())
    words = support.clprobe(name, "--help").stdout.split()
    assert {f"--{each.replace('_', '-')}" for each in keywords} <= set(words)


def test_functions_show_plain_types_and_check_as_the_command_does():
    assert "size: int | None = None" in str(inspect.signature(clprobe.run))
    with pytest.raises(clprobe.ClprobeError, match="--frame-ms must be from"):
        clprobe.run(frame_ms=0)
    with pytest.raises(TypeError, match="colour"):
        clprobe.run(colour="red")


def test_options_turn_back_into_flags():
    options = RunOptions(workload=Path("a b.txt"), fps=20.0, stacks=True, rounds=2, timeout=45)
    words = ["--workload", "a b.txt", "--fps", "20", "--stacks"]
    assert flags_given(options, apart_from=["rounds"]) == words


def test_the_version_is_shown_without_importing_anything_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "clprobe", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"clprobe {clprobe.__version__}\n"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "matplotlib", "pyopencl"}


def test_a_result_that_broke_off_is_saved_with_its_own_name_in_its_commands():
    old = clprobe.load(OLD_RUN)
    finding = clprobe.Finding("any", "Text.", command=f"clprobe report {OWN_FILE}")

    def measure():
        raise IncompleteError("It broke off.", replace(old, findings=[finding]))

    with pytest.raises(IncompleteError) as stopped:
        measure_and_save(measure, Path("my run.json"))
    assert stopped.value.result.findings[0].command == "clprobe report 'my run.json'"
    assert "clprobe report 'my run.json'" in Path("my run.json").read_text()


def test_ctrl_c_during_the_saving_loses_nothing(monkeypatch):
    def save(result, path, really=results.save):
        signal.raise_signal(signal.SIGINT)
        really(result, path)

    monkeypatch.setattr(results, "save", save)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    measure_and_save(lambda: clprobe.load(OLD_RUN), Path("out.json"))
    assert clprobe.load("out.json").cases
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
