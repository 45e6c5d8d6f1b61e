import io
import random
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from rich.cells import cell_len

from clprobe.report import overview, terminal
from clprobe.result import HOST_PARTS
from tests.report import factory


@pytest.fixture
def shown(capsys, monkeypatch):
    def show(result, saved=None, columns=100):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.delenv("FORCE_COLOR", raising=False)
        terminal.show(result, saved)
        return capsys.readouterr().out

    return show


def test_the_answer_comes_first_and_the_next_command_last(shown):
    text = shown(factory.run(), Path("my results/a.json"))
    landmarks = [
        "Made-up GPU",
        "Use callback+map",
        "driver spins",
        "strategy",
        "Skipped",
        "made up",
    ]
    positions = [text.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)
    assert text.endswith("clprobe report 'my results/a.json' --format html\n")
    assert "\x1b" not in text


@pytest.mark.parametrize("columns", [60, 80, 100, 200])
@pytest.mark.parametrize(
    "result", [factory.run(), factory.trace(), factory.watch(), factory.named("卷积" * 70)]
)
def test_every_line_fits(clprobe, saved, shown, result, columns):
    text = shown(result, columns=columns) + clprobe("report", saved(result), columns=columns).stdout
    assert max(map(cell_len, text.splitlines())) <= min(columns, 100)


def test_a_narrow_terminal_loses_no_figure(shown):
    def figures(columns):
        words = shown(factory.run(), columns=columns).split()
        return sorted(word for word in words if any(map(str.isdigit, word)))

    assert figures(60) == figures(100)


def test_the_printed_parts_add_up_to_the_printed_total():
    rng, result = random.Random(1), factory.trace()
    for _ in range(300):
        scale = rng.choice([0.01, 1, 30])
        parts = {part: scale * rng.random() * rng.choice([0, 0.01, 1]) for part in HOST_PARTS}
        case = replace(result.cases[0], cpu_ms=factory.cpu(**parts))
        [table] = overview.proof(replace(result, cases=[case]))
        cells = zip(table.columns, table.texts(table.rows[0]), strict=True)
        total, *shares = [Decimal(text) for column, text in cells if "CPU" in column.group]
        assert sum(shares) == total
        assert min(shares) >= 0


def test_the_period_shows_only_where_it_differs_from_latency(shown):
    result = factory.run()
    assert "period" in shown(result)
    assert "period" not in shown(replace(result, cases=result.cases[:-1]))


def test_what_casts_doubt_is_marked(shown):
    result = factory.run()
    cases = [result.cases[0], replace(result.cases[3], output_verified=False)]
    text = shown(replace(result, cases=cases, complete=False))
    assert text.index("Incomplete") < text.index("Use callback+map")
    assert "blocking*" in text and "is estimated" in text
    assert "WRONG OUTPUT" in text and "−54%" not in text


def test_a_trace_lists_the_costliest_calls_and_kernels(shown):
    text = shown(factory.trace())
    assert " app " in text
    assert text.index("clEnqueueReadBuffer") < text.index("clBuildProgram")
    assert "conv_2d_c6" in text and "conv_2d_c0" not in text


def test_a_watch_gives_threads_and_load_but_nothing_a_frame(shown):
    text = shown(factory.watch())
    assert all(word in text for word in ("worker-0", "peak", "all cores", "KDMIPS", "33.00%"))
    assert "a frame" not in text


def test_a_result_without_cases_still_gives_its_answer(shown):
    assert "The program spends" in shown(replace(factory.trace(), cases=[]))


def test_names_cannot_steer_the_terminal(shown):
    text = shown(factory.named("\x1b[2J[red]a[/x]:smile:\r\u202e"), Path("\x1b[2J"))
    assert "[red]a[/x]:smile:" in text
    assert not set(text) & set("\x1b\r\u202e")


def test_standard_output_can_be_left_to_the_traced_program(capsys):
    terminal.show(factory.trace(), stderr=True)
    output, errors = capsys.readouterr()
    assert not output and "The program spends" in errors


def test_an_ascii_stream_keeps_its_minus_signs(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    terminal.show(factory.run())
    stream.flush()
    assert b"-60% (60-61%)" in stream.buffer.getvalue()


def test_a_terminal_gets_colour_unless_no_color_is_set(on_terminal, saved):
    path = saved(factory.watch())
    assert "\x1b[" in on_terminal("report", path)
    assert "\x1b" not in on_terminal("report", path, NO_COLOR="1")


def test_nothing_heavy_is_imported():
    code = "import sys, clprobe.report.terminal, clprobe.storage.results; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "scipy", "pyopencl"} & set(modules)
