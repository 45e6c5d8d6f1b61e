import os
import subprocess
import sys

import pytest

from clprobe import cli
from clprobe.formats import results
from tests.support import command


@pytest.fixture
def saved(tmp_path):
    def save(result, name="result.json"):
        results.save(result, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def clprobe(monkeypatch, capsys):
    """The command line in this process, which saves importing matplotlib for each test."""

    def run(*arguments, columns=100):
        monkeypatch.setattr(sys, "argv", ["clprobe", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.delenv("FORCE_COLOR", raising=False)
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def on_terminal():
    """What the real command writes to a terminal."""
    pty = pytest.importorskip("pty")

    def run(*arguments, **variables):
        ours, theirs = pty.openpty()
        environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"}
        environment |= {"TERM": "xterm", **variables}
        with subprocess.Popen(command(*arguments), stdout=theirs, stderr=theirs, env=environment):
            os.close(theirs)
            output = b""
            try:
                while chunk := os.read(ours, 65536):
                    output += chunk
            except OSError:  # how Linux reports that the other end has closed
                pass
        os.close(ours)
        return output.decode()

    return run
