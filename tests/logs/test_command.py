import json
import os
import subprocess

import pytest
from rich.cells import cell_len

from clprobe.logs.explanation import explain
from clprobe.logs.reader import MAX_BYTES, read_log
from clprobe.logs.terminal import render
from tests.logs import writers
from tests.logs.writers import GPU_LOG, Event, Node
from tests.support import command


def clprobe(*arguments, stdin=b"", cwd=None):
    return subprocess.run(
        command("explain", *arguments),
        input=stdin,
        capture_output=True,
        cwd=cwd,
        env={**os.environ, "COLUMNS": "80"},
    )


def text(log):
    return render(explain(read_log(log.encode()), None), width=80, bold=False)


def test_the_answer_comes_first_and_the_next_command_last(tmp_path):
    (tmp_path / "my log.txt").write_bytes(GPU_LOG.read_bytes())
    done = clprobe("my log.txt", cwd=tmp_path)
    lines = done.stdout.decode().splitlines()
    assert (done.returncode, done.stderr) == (0, b"")
    assert lines[0] == "MNNV2Basic.out: 82 operators, 41.3 ms a frame"
    assert lines[2].startswith("The rows are enqueue times")
    assert lines[-1] == "  clprobe run --workload 'my log.txt' --device adreno"
    assert b"\x1b" not in done.stdout


def test_json_from_standard_input():
    done = clprobe("-", "--json", stdin=writers.paddle({3: writers.EVENTS}).encode("utf-16"))
    result = json.loads(done.stdout)
    row = {"name": "matmul", "type": "matmul", "thread": 3, "calls": 40, "total_ms": 612.5}
    assert result["tables"][0]["tool"] == "paddle"
    assert result["tables"][0]["ops"][0].items() >= row.items()
    assert result["findings"][0]["id"] == "dominant-op"


def test_a_missing_file_is_a_usage_error(tmp_path):
    done = clprobe(tmp_path / "absent.txt")
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"absent.txt" in done.stderr


def test_too_much_standard_input_is_refused():
    done = clprobe("-", stdin=bytes(MAX_BYTES + 1))
    assert done.returncode == 2
    assert b"limit of 64 MiB" in done.stderr


@pytest.mark.parametrize(
    "log",
    [
        writers.merged_and_threads([Event(f"op{n}", 9, 90.5 - n) for n in range(44)], threads=33),
        writers.v2basic([Node(f"n{n}", f"Type{n % 50}", 0.0123) for n in range(3000)]),
        writers.without(writers.timeprofile(), "gate") * 40,
        writers.paddle({0: [Event("卷积" * 90, 10**12, 1.5e14), *writers.EVENTS]}),
    ],
    ids=["threads", "rows", "tables", "wide"],
)
def test_large_logs_stay_within_80_columns_and_two_screens(log):
    lines = text(log).splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert len(lines) <= 70
    assert lines[-1].startswith("  clprobe ")


def test_names_stay_text():
    names = ["[bold red]hot[/bold red]", "[/]", "bell\x07\u202e", "title\x1b]0;x\x07\x1b[2J"]
    shown = text(writers.v2basic([Node(name, "Raster", 1.2345) for name in names]))
    assert "[bold red]hot[/bold red]" in shown
    assert "[/] " in shown
    assert all(line.isprintable() for line in shown.splitlines())
