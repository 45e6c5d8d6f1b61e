import json
from dataclasses import replace

import pytest

from clprobe.result import Load, LoadFigure
from tests.invented import factory
from tests.invented.captures import Batch, Program, Work
from tests.invented.stories import eventful

CURED = factory.cured()


@pytest.fixture
def check(clprobe, saved):
    def run(result, *flags):
        done = clprobe("check", saved(result), *flags)
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run


@pytest.mark.parametrize(
    ("flag", "under", "over", "measured"),
    [
        ("--max-load", 25.9, 26, "25.95% of one core"),
        ("--max-cpu-ms", 12.6, 12.7, "12.64 ms"),
        ("--max-kdmips", 3.4, 3.5, "3.41 KDMIPS"),
        ("--max-frame-ms", 48.6, 48.8, "48.70 ms"),
    ],
)
def test_each_limit_gates_its_own_figure(check, flag, under, over, measured):
    code, text = check(CURED, flag, under)
    assert code == 1 and f"is {measured}, over {under}" in text
    code, text = check(CURED, flag, over)
    assert code == 0 and "Passed" in text and measured in text


@pytest.mark.parametrize(
    ("flag", "figure"),
    [
        ("--max-p99-ms", lambda result: result.cases[0].frame_ms.p99),
        ("--max-peak-load", lambda result: result.cases[0].load.max.single_core_pct),
        ("--max-memory-growth", lambda result: result.memory.growth_mb_a_minute),
        ("--max-start-up-ms", lambda result: result.start_up.wall_ms),
    ],
)
def test_what_an_average_hides_has_limits_too(check, flag, figure):
    result = eventful()
    assert check(result, flag, 0.99 * figure(result))[0] == 1
    assert check(result, flag, 1.01 * figure(result))[0] == 0


def test_fps_gives_the_load_at_the_product_s_rate(check):
    unpaced = Program([[Work(3.38), Batch("ab" * 10)] * 60]).result()  # 5 ms of CPU a frame
    assert check(unpaced, "--max-load", 16)[0] == 1
    code, text = check(unpaced, "--max-load", 16, "--fps", 30)
    assert code == 0 and "load at 30 frames a second 15.0" in text
    code, text = check(unpaced, "--max-load", 16, "--fps", 200)
    assert code == 1 and "too long for 200 a second" in text
    for result, fps in (CURED, 0), (CURED, "inf"), (factory.watch(), 30):
        code, text = check(result, "--max-load", 1000, "--fps", fps)
        assert code == 2 and "--fps" in text


def test_one_limit_over_fails_and_a_strategy_within_the_budget_is_named(check):
    code, text = check(CURED, "--max-load", 10, "--max-frame-ms", 50)
    assert code == 1 and "replay would keep the budget" in text


@pytest.mark.parametrize(("flaw", "reason"), factory.FLAWS)
def test_a_flawed_result_fails_any_budget(check, flaw, reason):
    code, text = check(replace(CURED, **flaw), "--max-load", 1000)
    assert code == 1 and reason in text and "Passed" not in text


def test_a_program_that_only_probed_the_device_fails(check):
    probed = replace(CURED, cases=[replace(CURED.cases[0], frames=0)])
    code, text = check(probed, "--max-load", 1000)
    assert code == 1 and "fell back to the CPU" in text
    assert check(replace(probed, start_up=None), "--max-load", 1000)[0] == 0


def test_a_wrong_output_or_a_failed_command_fails(check):
    wrong = replace(CURED, cases=[replace(CURED.cases[0], output_verified=False)])
    for result, reason in (wrong, "wrong output"), (factory.versus(), "int8 exited with code 3"):
        code, text = check(result, "--max-load", 1000)
        assert code == 1 and reason in text


def test_a_figure_that_the_result_lacks_never_passes(check):
    figure = LoadFigure(5.0, 1.0, None)
    no_soc = replace(CURED, cases=[replace(CURED.cases[0], load=Load(figure, figure))])
    for result, flag, step in [
        (no_soc, "--max-kdmips", "--soc"),
        (factory.watch(), "--max-cpu-ms", "--max-load"),
        (factory.watch(), "--max-frame-ms", "--max-load"),
        (factory.watch(), "--max-p99-ms", "in a loop"),
        (factory.watch(), "--max-start-up-ms", "Use trace"),
        (factory.run(), "--max-memory-growth", "Use trace or watch"),
    ]:
        code, text = check(result, flag, 10**6)
        assert code == 2 and step in text and "Passed" not in text
    assert check(factory.watch(), "--max-load", 30)[0] == 0


@pytest.mark.parametrize("flags", [[], ["--max-load", "-1"], ["--max-cpu-ms", "nan"]])
def test_a_budget_must_be_given_and_be_a_number(check, flags):
    code, text = check(CURED, *flags)
    assert code == 2 and "--max-" in text


def test_json(clprobe, saved):
    done = clprobe("check", saved(CURED), "--max-cpu-ms", 10, "--json")
    data = json.loads(done.stdout)
    assert (done.returncode, data["passed"], data["case"]) == (1, False, "original")
    limit = {"name": "max-cpu-ms", "limit": 10, "value": pytest.approx(12.64), "passed": False}
    assert data["limits"] == [limit]
