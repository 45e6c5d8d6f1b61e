import io
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from rich.cells import cell_len

from clprobe import load
from clprobe.report.formats import terminal
from tests.invented import factory
from tests.support import FIXTURES

CURED = factory.cured()
# As without --stacks and --device-times.
UNASKED = replace(CURED, cases=[replace(c, libraries=[]) for c in CURED.cases], operators=[])


@pytest.fixture
def shown(capsys, monkeypatch):
    def show(result, saved=None, columns=100):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.delenv("FORCE_COLOR", raising=False)
        terminal.show(result, saved)
        return capsys.readouterr().out

    return show


def in_order(text, *landmarks):
    positions = [" ".join(text.split()).index(landmark) for landmark in landmarks]
    return positions == sorted(positions)


def test_the_load_the_cause_the_change_the_proof_and_the_next_command(shown):
    text = shown(UNASKED, Path("my results/a.json"))
    assert in_order(
        text,
        "Made-up 640 · ./detect · 84 kernels a frame · 21 frames a second",
        "This program uses 26% of one core (3.4 KDMIPS): 12.6 ms of CPU in each 48.7 ms frame.",
        "Submitting kernels is costly: 82% of the CPU.",
        "Use replay: it takes 68% less CPU a frame (95% interval 66–70%)",
        "6.3 ms 50% 67% in the Linux kernel",
        "4.1 ms 32% 39 µs for each of 84 launches",
        "Record them once",
        "−68% (66–70%)",
        "To keep it",
        "rest on 96% of the CPU",
    )
    assert text.endswith("clprobe report 'my results/a.json' -o a.html\n")
    assert text.count("Submitting kernels") == 1 and "MADEUP" not in text
    assert "\x1b" not in text and len(text.splitlines()) <= 45


def test_what_was_asked_for_is_on_the_first_screen(shown):
    asked, unasked = shown(CURED), shown(UNASKED)
    for words in ("libdriver.so", "slowest launches", "idle for 12%"):
        assert words in asked and words not in unasked
    assert "kernel threads take another 0.90 ms" in unasked


def test_commands_are_never_wrapped(shown):
    assert f"  {factory.KEEP}" in shown(factory.cured(), columns=40).splitlines()


def test_lesser_findings_are_only_named_until_the_full_report(shown, clprobe, saved):
    text = shown(factory.cured())
    assert "Frames grew slower" in text and "Let it cool" not in text
    assert "Let it cool" in clprobe("report", saved(factory.cured())).stdout


def row(text, first):
    return next(
        " ".join(line.split()) for line in text.splitlines() if line.startswith(f"{first} ")
    )


def test_a_cure_that_did_not_act_and_a_failed_command_get_no_verdict(shown):
    assert row(shown(factory.cured()), "args").endswith("did not act")
    assert row(shown(factory.versus()), "int8") == "int8 FAILED"


def test_each_loop_has_a_row(shown):
    assert row(shown(factory.cured()), "classify") == "classify 2.0 40 5.10 9.00"


@pytest.mark.parametrize("command", ["run", "trace", "watch"])
def test_a_result_of_the_first_release_opens_with_its_load(shown, command):
    result = load(FIXTURES / f"version-1-{command}.json")
    first = " ".join(shown(result).split("\n\n")[1].split())
    assert re.match(r"[^:]* uses [\d.]+% of one core", first) and "Keep" not in first


@pytest.mark.parametrize("columns", [60, 80, 100, 200])
@pytest.mark.parametrize(
    "result", [factory.run(), factory.versus(), factory.watch(), factory.named("卷积" * 70)]
)
def test_every_line_fits(clprobe, saved, shown, result, columns):
    text = shown(result, columns=columns) + clprobe("report", saved(result), columns=columns).stdout
    commands = {finding.command for finding in result.findings}
    lines = [line for line in text.splitlines() if line.strip() not in commands]
    assert max(map(cell_len, lines)) <= min(columns, 100)


def test_a_narrow_terminal_loses_no_figure(shown):
    def figures(columns):
        words = shown(factory.run(), columns=columns).split()
        return sorted(word for word in words if any(map(str.isdigit, word)))

    assert figures(60) == figures(100)


def test_the_period_shows_only_where_it_differs_from_latency(shown):
    result = factory.run()
    assert "period" in shown(result)
    assert "period" not in shown(replace(result, cases=result.cases[:-1]))


def test_what_casts_doubt_is_marked(shown):
    result = factory.run()
    cases = [result.cases[0], replace(result.cases[3], output_verified=False)]
    text = shown(replace(result, cases=cases, complete=False))
    assert in_order(text, "Incomplete", "uses 26%", "Wrong output from callback")
    assert "WRONG OUTPUT" in text and "−54%" not in text


def test_start_up_stays_out_of_the_first_screen_of_a_steady_program(shown):
    assert "clBuildProgram" not in shown(factory.trace())


def test_a_trace_without_frames_lists_its_longest_calls(shown):
    result = factory.trace()
    text = shown(replace(result, cases=[replace(result.cases[0], frames=0)]))
    assert in_order(text, "are totals", "clEnqueueReadBuffer 60 2640.00", "clBuildProgram")
    assert "a frame ·" not in text


def test_a_watch_gives_threads_and_load_but_nothing_a_frame(shown):
    text = shown(factory.watch())
    assert all(word in text for word in ("worker-0", "33% at its peak", "KDMIPS"))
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
    assert not output and "This program uses" in errors


def test_an_ascii_stream_keeps_its_minus_signs(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    terminal.show(factory.run())
    stream.flush()
    written = stream.buffer.getvalue()
    assert b"-60% (60-61%)" in written and b"####" in written and b"?" not in written


def test_a_terminal_gets_colour_unless_no_color_is_set(on_terminal, saved):
    path = saved(factory.watch())
    assert "\x1b[" in on_terminal("report", path)
    assert "\x1b" not in on_terminal("report", path, NO_COLOR="1")


def test_nothing_heavy_is_imported():
    light = "clprobe.report.formats.terminal, clprobe.formats.results"
    code = f"import sys, {light}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "scipy", "pyopencl"} & set(modules)
