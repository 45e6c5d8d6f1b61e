"""The first screen gives one thing one figure, and leaves out what nobody asked for."""

import re
from dataclasses import replace

import pytest

from clprobe.report.blocks import Column, Row, Table
from clprobe.report.documents import overview
from clprobe.report.formats import terminal
from clprobe.result import Call, Comparison, Conditions, LoadFigure
from tests.unit.findings.invented import LAUNCH, case, result


def screen(made, width=200):
    return terminal.render(overview.short_report(made), width)


def line(text, start):
    return next(" ".join(x.split()) for x in text.splitlines() if x.strip().startswith(start))


def enqueueing(launches, flushes):
    calls = [
        Call(LAUNCH, 80, launches, launches),
        Call("clFlush", 40, flushes, flushes),
        Call("clEnqueueCopyBuffer", 2, 0.7, 0.7),
    ]
    return result(case(enqueue=launches + flushes + 0.7, app=3.1, wait=3.1, calls=calls))


def test_the_headline_the_bar_and_the_finding_agree():
    text = screen(enqueueing(launches=5.9, flushes=1.0))
    assert line(text, "Submitting kernels").endswith(": 54% of the CPU.")
    assert line(text, "enqueueing").endswith("7.6 ms 54% 74 µs for each of 80 launches")
    assert f"7.6 ms of CPU a frame. {LAUNCH} takes 5.9 ms, in 80 calls of 74 µs." in text


def test_a_bar_says_where_the_main_cause_is_only_some_of_it():
    text = screen(enqueueing(launches=0.3, flushes=6.6))
    assert line(text, "Flushing so often").endswith(": 47% of the CPU.")
    assert line(text, "enqueueing").endswith("54% includes the main cause's 47%")


def test_a_small_total_is_rounded_alike_in_the_bar_and_the_sentence():
    text = screen(result(case(wait=7.66, wall_ms={"wait": 7.66})))
    assert set(re.findall(r"7\.\d+ ms", text)) == {"7.7 ms"}


def test_a_difference_within_the_noise_shows_how_large_the_noise_is():
    noisy = replace(
        case("args", app=14), vs_baseline=Comparison("inconclusive", 0.96, 0.9, 1.03, 1, 1, 1)
    )
    assert line(screen(result(case(app=15), noisy)), "args").endswith("noise (−10 to +3%)")


def test_loads_are_also_given_at_the_rate_that_was_asked_for():
    cases = [case(wait=39), case("poll", 0.1)]
    cases = [
        replace(c, load_at_rate=LoadFigure(n, 0, None)) for c, n in zip(cases, (50, 5), strict=True)
    ]
    text = screen(result(*cases, conditions=Conditions(fps=12)))
    assert "at 12 fps" in line(text, "strategy")
    assert " 5.0% −90% " in line(text, "poll")


def test_the_remark_on_a_copy_that_seems_slow_stays_in_the_full_report():
    made = result(case(calls=[Call("clEnqueueReadBuffer", 1, 0.1, 40.1, 0.05, 40)]))
    assert "only seems slow" not in screen(made)
    assert "only seems slow" in terminal.render(overview.full_report(made, []))


def test_commands_in_the_answer_and_the_line_to_keep_are_whole():
    text = screen(result(case(wait=39), case("poll", 0.1)), width=40)
    assert line(text, "clprobe trace").endswith("-- ./detect 'my model.mnn'")
    assert line(text, "clprobe ship") == "clprobe ship RESULT.json -o libcure.so"


def test_the_full_report_says_what_outputs_were_compared():
    said = "all 300 outputs were the same as without it"
    checked = replace(case("poll", 0.1), output_verified=True, output_check=said)
    made = result(case(wait=39), checked)
    assert said in screen(made)
    assert f"poll the same {said}" in " ".join(
        terminal.render(overview.full_report(made, [])).split()
    )


@pytest.mark.parametrize("width", [50, 60, 80])
def test_each_part_of_a_wrapped_table_tells_its_rows_apart(width):
    columns = [Column("strategy"), Column("thread"), Column("tid", "{}"), Column("role")]
    columns += [Column(f"figure {n}", "{:.3f}") for n in range(7)]
    who = [("original", "pool", 71), ("original", "pool", 72), ("original", "main", 70)]
    text = terminal.render([Table("", columns, [Row([*w, "app", *[1.0] * 7]) for w in who])], width)
    parts = text.split("\n\n")
    assert len(parts) > 1 and text.count("1.000") == 21
    assert max(map(len, text.splitlines())) <= width
    for part in parts:
        assert [row.split()[:3] for row in part.splitlines()[1:]] == [[*map(str, w)] for w in who]
