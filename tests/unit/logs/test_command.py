import json
import os
import shlex
import subprocess

import pytest
from rich.cells import cell_len

from clprobe.cli import explain
from clprobe.errors import UsageError
from clprobe.logs.reader import MAX_BYTES
from tests.support import command
from tests.unit.logs import writers
from tests.unit.logs.writers import GPU_LOG, Event, Node, text


def clprobe(*arguments, stdin=b"", cwd=None):
    return subprocess.run(
        command("explain", *arguments),
        input=stdin,
        capture_output=True,
        cwd=cwd,
        env={**os.environ, "COLUMNS": "80"},
    )


def test_the_answer_comes_first_and_the_next_command_last(tmp_path):
    (tmp_path / "my log.txt").write_bytes(GPU_LOG.read_bytes())
    done = clprobe("my log.txt", cwd=tmp_path)
    lines = done.stdout.decode().splitlines()
    assert (done.returncode, done.stderr) == (0, b"")
    assert lines[0] == "MNNV2Basic.out on a GPU: 82 operators, 41.3 ms a frame"
    assert lines[3].startswith("  The rows are enqueue times")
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
    assert len(lines) <= 75
    assert "clprobe " in lines[-1]


def test_names_stay_text():
    names = ["[bold red]hot[/bold red]", "[/]", "bell\x07\u202e", "title\x1b]0;x\x07\x1b[2J"]
    shown = text(writers.v2basic([Node(name, "Raster", 1.2345) for name in names]))
    assert "[bold red]hot[/bold red]" in shown
    assert "[/] " in shown
    assert all(line.isprintable() for line in shown.splitlines())


@pytest.mark.parametrize(
    ("name", "signs"),
    [
        ("out.html", ["<h1", "<table", "&lt;b&gt;stem"]),
        ("out.md", ["| Convolution |", "&lt;b&gt;stem"]),
        ("out.json", ['"name":"<b>stem"', '"cause":"Convolution"']),
        ("out.txt", ["<b>stem", "Where the computing is"]),
    ],
)
def test_the_output_file_chooses_the_format(tmp_path, name, signs):
    log = writers.v2basic([*writers.NODES, Node("<b>stem", "Convolution", 9.1234)])
    (tmp_path / "log").write_text(log)
    explain.command(str(tmp_path / "log"), output=tmp_path / name)
    for sign in signs:
        assert sign in (tmp_path / name).read_text()


@pytest.mark.parametrize("flags", [["--json"], ["--format", "markdown"]])
def test_the_log_is_never_overwritten(tmp_path, flags):
    (tmp_path / "log").write_bytes(GPU_LOG.read_bytes())
    assert clprobe("log", "-o", "log", *flags, cwd=tmp_path).returncode == 2
    assert (tmp_path / "log").read_bytes() == GPU_LOG.read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("my net.mnn", b" \0\0\0", ["--", "./MNNV2Basic.out", "my net.mnn", "100", "0", "3"]),
        (
            "a b.ONNX",
            b"\x08\x07",
            ["&&", "clprobe", "trace", "--", "./MNNV2Basic.out", "a b.ONNX.mnn"],
        ),
        ("net.tflite", b"", ["--", "./benchmark_model", "--graph=net.tflite", "--use_gpu=true"]),
        ("it's.bin", b"\x1c\0\0\0TFL3", ["./benchmark_model", "--graph=it's.bin"]),
        ("run.json", b'{\n"format": "clprobe-result",', ["clprobe", "report", "run.json"]),
        ("run.clcap", b"CLPROBE\x02", ["clprobe", "report", "run.clcap"]),
    ],
    ids=range(6),
)
def test_a_file_of_another_kind_gets_a_command_to_paste(
    tmp_path, monkeypatch, name, content, words
):
    (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError) as refusal:
        explain.command(name)
    assert "\0".join(words) in "\0".join(shlex.split(str(refusal.value).splitlines()[1]))
