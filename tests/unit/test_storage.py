import json
from dataclasses import replace

import numpy as np
import pytest

from clprobe.errors import ClprobeError, UsageError
from clprobe.formats import results
from clprobe.storage.text import decode, printable
from tests.invented import factory


@pytest.fixture
def path(tmp_path):
    results.save(factory.run(frames=4, round_count=2), tmp_path / "result.json")
    return tmp_path / "result.json"


def edit(path, where, value):
    document = node = json.loads(path.read_bytes())
    *parents, last = [int(key) if key.isdigit() else key for key in where.split(".")]
    for key in parents:
        node = node[key]
    node[last] = value
    path.write_text(json.dumps(document))


@pytest.mark.parametrize("make", [factory.run, factory.trace, factory.watch])
def test_a_result_comes_back_as_it_was(tmp_path, make):
    results.save(make(), str(tmp_path / "new" / "result.json"))
    assert results.load(str(tmp_path / "new" / "result.json")) == make()


def test_format_and_version_come_first(path):
    assert list(json.loads(path.read_bytes()))[:2] == ["format", "version"]


def test_numpy_numbers_and_undecodable_names_can_be_saved(path):
    results.save(replace(factory.watch(), exit_code=np.int64(-9), summary="caf\udce9"), path)
    result = results.load(path)
    assert (result.exit_code, result.summary) == (-9, "caf?")


def test_nan_is_refused_and_the_old_file_stays(path):
    before, result = path.read_bytes(), factory.watch()
    with pytest.raises(ClprobeError, match="NaN"):
        results.save(replace(result, cases=[replace(result.cases[0], period_ms=np.nan)]), path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_windows_encodings_are_read(path, encoding):
    expected = results.load(path)
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert results.load(path) == expected


def test_unknown_keys_are_ignored(path):
    expected = results.load(path)
    edit(path, "cases.0.later_addition", {"count": -1})
    assert results.load(path) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[1, 2]", "not a clprobe result"),
        (b'{"traceEvents": []}', "not a clprobe result"),
        (b"\x89PNG\r\n\x1a\n\xff\x00", "not a clprobe result"),
        pytest.param(b"[" * 100_000, "not a clprobe result", id="deep"),
        (b'```\n{"format": "clprobe-result"}\n```', "invalid character"),
        (b'{"format": "clprobe-result", "version": 1}', "missing required field `command`"),
        (b'{"format": "clprobe-result", "version": 2, "cases": 7}', "version 2.*Upgrade"),
    ],
)
def test_other_files_are_named_for_what_they_are(path, content, message):
    path.write_bytes(content)
    with pytest.raises(UsageError, match=message):
        results.load(path)


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(UsageError, match="Cannot read"):
            results.load(path)


def test_a_file_cut_anywhere_is_called_cut(path):
    whole = path.read_bytes().rstrip()
    for length in range(1, len(whole), 211):
        path.write_bytes(whole[:length])
        with pytest.raises(UsageError, match="cut short"):
            results.load(path)


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        ("version", "1", "version` must be a whole number"),
        ("version", True, "version` must be a whole number"),
        ("cases.1.frames", "60", r"Expected `int`, got `str`.*cases\[1\].frames"),
        ("cases.1.frames", -1, r"cases\[1\].frames` is a count"),
        ("stacks.tid", -3, "is a count"),
        ("cases.0.period_ms", 1e300, "period_ms` is impossibly large"),
        ("cases.0.period_ms", float("nan"), "damaged"),
        pytest.param("cases.0.period_ms", 10**400, "damaged", id="400 digits"),
        ("cases.0.series.wall_ms.wait.2", -1e300, "wait` is impossibly large"),
        ("cases.2.series.cpu_ms.wait", [1.0], r"cases\[2\].series` differ in length"),
        ("timeline.time_ms", [], "timeline` differ in length"),
        ("timeline.sensors.0.values", [], r"sensors\[0\]` differ in length"),
    ],
)
def test_damage_is_located(path, where, value, message):
    edit(path, where, value)
    with pytest.raises(UsageError, match=message):
        results.load(path)


ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("name", ["45 °C", "检测模型 · 车道线"])
def test_names_survive_every_encoding(path, name, encoding):
    expected = replace(factory.watch(), summary="Idle.", notes=[name])
    results.save(expected, path)
    path.write_bytes(path.read_text("utf-8").encode(encoding))
    assert results.holds_json(path)
    assert results.load(path) == expected


@pytest.mark.parametrize("content", [b"", b"Run 10 time:\n", b"\x1c\0\0\0TFL3\xff\xfe{"])
def test_a_log_or_a_model_is_not_taken_for_json(path, content):
    path.write_bytes(content)
    assert not results.holds_json(path)


def test_a_damaged_character_spares_the_rest():
    assert decode("推理 12.5 ms 慢".encode()[:-1]).split(" ")[-3:-1] == ["12.5", "ms"]


def test_blanks_become_spaces_and_controls_are_marked():
    assert printable("a\tb\nc\u2028d\u00a0e\x1b[2J\u202e") == "a b c d e\ufffd[2J\ufffd"


@pytest.mark.parametrize("summary", ["\u2192", "\u00d7", "\u2705 ./detect", "\u00e9"])
def test_a_lone_symbol_is_not_taken_for_another_encoding(path, summary):
    results.save(replace(factory.watch(), summary=summary), path)
    assert results.load(path).summary == summary
