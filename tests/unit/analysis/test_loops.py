"""Each pass of loop-finding, alone.

A word is a batch and its letters are its kernels. "!" after it reads an output, "^" before it
uploads an input, and "." as a word of its own is a pause.
"""

from collections import Counter
from itertools import cycle, islice
from random import Random

import numpy as np
import pytest

from clprobe.analysis.frames import divide, group, join, pace, start_up
from clprobe.analysis.frames.period import repetition
from clprobe.analysis.frames.work import NO_LOOP, NUMBERED_BATCH, Work, inferences_of, signature_of
from clprobe.formats.records import BatchFlag
from tests.invented.captures import MS, launches


def work_in(text):
    rows, examples, time = [], {}, MS
    for word in text.split():
        if word == ".":
            time += 20 * MS
            continue
        kernels, _, sizes = word.strip("^!").partition("/")
        signature = signature_of(entries := launches(kernels))
        examples[signature] = entries
        rows.append(row := np.zeros((), NUMBERED_BATCH))
        row["signature"], row["sizes"], row["kernels"] = signature, int(sizes or 0), len(kernels)
        row["flags"] = BatchFlag.OUTPUT * ("!" in word) | BatchFlag.UPLOAD * ("^" in word)
        row["flags"] |= BatchFlag.WAITED
        row["begin"], row["end"] = time, time + 1
        row["done"] = time = time + len(kernels) * MS // 4
    return Work(np.array(rows), examples)


def loops_in(text):
    """Each batch is a run, and each signature that recurs is a loop."""
    inferences = inferences_of(work := work_in(text))
    inferences["loop"] = group.only_recurring(
        np.unique(inferences["signature"], return_inverse=True)[1]
    )
    return inferences, work


def randomly(count, make):
    random = Random(1)
    return " ".join(make(random) for _ in range(count))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("aaaaaaaa", (0, 8, 1)),
        ("xy" + "abac" * 6 + "z", (2, 26, 4)),
        ("".join(islice(cycle("abc"), 20)) * 8, (0, 160, 20)),
        ("abcdefghijkl", None),
        ("ab" * 5 + "x" + "ab" * 5, None),
        ("", None),
    ],
)
def test_repetition(text, expected):
    assert repetition(launches(text)["key"]) == expected


@pytest.mark.parametrize(
    ("text", "never_waits", "has_output", "lengths"),
    [
        ("aabb|." * 9, True, False, {4: 9}),  # a flush and a rest after each frame
        ("aa|aa|." * 9, True, False, {4: 9}),
        ("a.abb|." + "aabb|." * 8, True, False, {4: 9}),  # preempted in mid-frame
        (("tt|." * 5 + "ddddtt|.") * 3, True, False, {2: 15, 6: 3}),
        ("aabb|." * 9, False, True, {4: 9}),  # it reads an output every ninth frame
        (
            "aabb|." * 9 + "aabb|" + "aabb|." * 9,
            True,
            False,
            {4: 19},
        ),  # once it had no time to rest
        ("aabb." * 9, True, False, {4: 9}),
        (("a" * 20 + "|") * 15, True, False, {20: 15}),  # flat out
        ("aaa|" * 30, True, False, {3: 30}),  # a stage that only another queue waits for
        ("xy" + "abcab" * 60, True, False, {2: 1, 5: 60}),
        ("a|b|c|" * 80, True, False, {3: 80}),
        ("abc" * 150, True, True, {3: 150}),
        ("ab" * 20, True, True, {40: 1}),  # and these are one pass through a model
        ("a" * 600, True, True, {600: 1}),
        ("aaaabbbbcd" * 30, True, True, {300: 1}),
        ("aaaabbbbcd|" * 30 + "z", True, True, {301: 1}),
        ("aabb." * 9, False, True, {36: 1}),
        ("aaa|" * 100, False, True, {300: 1}),
    ],
)
def test_where_a_batch_is_cut(text, never_waits, has_output, lengths):
    entries = launches(text)
    pieces = np.split(entries, divide.find_cuts(entries, never_waits, has_output))
    assert Counter(map(len, pieces)) == lengths


def test_frames_are_found_across_batches_that_were_cut_in_mid_frame():
    entries = launches("abcde" * 100)
    batches = np.zeros(3, NUMBERED_BATCH)
    batches["number"], batches["kernels"], batches["launch"] = (
        range(3),
        [203, 203, 94],
        [0, 203, 406],
    )
    batches["flags"][:2] = BatchFlag.CUT
    divided = divide.divide_batches(
        Work(batches, {}), dict(enumerate(np.split(entries, [203, 406])))
    )
    assert divided.batches["launch"].tolist() == list(range(0, 500, 5))
    assert set(divided.batches["signature"]) == {signature_of(entries[:5])}


@pytest.mark.parametrize(("wait_ms", "is_seen"), [(0, False), (50, True)])
def test_a_final_wait_says_when_the_work_finished_only_if_it_had_to_wait(wait_ms, is_seen):
    entries, batches = launches("aabb|." * 6), np.zeros(1, NUMBERED_BATCH)
    batches["kernels"], batches["end"] = len(entries), entries["time"][-1] + 10 * MS
    batches["done"] = batches["end"] + wait_ms * MS
    pieces = divide.divide_batches(Work(batches, {}), {0: entries}).batches
    assert (pieces["done"] > 0).tolist() == [False] * 5 + [is_seen]


@pytest.mark.parametrize(
    ("joins", "text", "lengths"),
    [
        (join.up_to_outputs, "a b a c! " * 5, {4: 5}),
        (join.up_to_outputs, ("a " * 19 + "a! ") * 5, {20: 5}),
        (join.up_to_outputs, "a b! " * 5 + "a", {2: 5, 1: 1}),
        (join.up_to_outputs, "a " * 9 + "a!", {1: 10}),  # one output at the very end
        (join.up_to_outputs, "^model ^model ^model! " * 5, {5: 15}),
        (join.up_to_outputs, "ab . ab . ab! . " * 5, {2: 15}),
        (join.from_one_input, "^body! h! h! h! " * 5, {7: 5}),
        (join.from_one_input, "^body! . h! . h! . " * 5, {4: 5, 1: 10}),
        (join.from_one_input, ("^body! " + "t! " * 20) * 5, {4: 5, 1: 100}),
        (join.from_one_input, "^dddd! t! ^t! ^t! " * 5, {4: 5, 1: 15}),
        (join.from_one_input, "^dddd! c! ^dddd! c! c! " * 5, {4: 10, 1: 15}),
        (join.from_one_input, "a! ^bb! ^ccc! " * 5, {1: 5, 2: 5, 3: 5}),
        (join.from_one_input, "^mm! mm! mm! " * 5, {2: 15}),
        (join.fixed_patterns, "a! bb! bb! ccc! " * 8, {8: 8}),
        (join.fixed_patterns, "a b c a b " * 8, {5: 8}),
        (join.fixed_patterns, "dddd! t! t! t! " * 8, {4: 8, 1: 24}),
        (join.fixed_patterns, "t! t! t! dddd! " * 8, {4: 8, 1: 24}),
        (join.fixed_patterns, "t! dd! t! eee! " * 8, {1: 16, 2: 8, 3: 8}),
        (join.fixed_successors, "a! bb! ccc! " * 5, {6: 5}),
        (join.fixed_successors, "a! bb! " * 4 + "dddd! a! bb! " * 4, {3: 8, 4: 4}),
        (join.fixed_successors, "a! bb! a! a! bb! bb! " * 4, {1: 12, 2: 12}),
    ],
)
def test_joining(joins, text, lengths):
    inferences = inferences_of(work_in(text))
    assert Counter(join.merge(inferences, joins(inferences))["kernels"].tolist()) == lengths


@pytest.mark.parametrize(
    ("words", "loops"),
    [
        (["aaaa/1", "aaaa/2", "aaaa/3"], 1),
        (["a" * 20, "a" * 4], 2),
        (["a" * 20, "b" * 20], 2),
        (["a" * 20 + "b", "a" * 20 + "c", "a" * 20], 1),
        (["a" * n for n in (1, 2, 4, 8, 16, 32)], 1),
    ],
)
def test_grouping(words, loops):
    work = work_in(" ".join(words * 4))
    found = set(group.loop_of_each(inferences_of(work), work))
    assert (len(found), NO_LOOP in found) == (loops, False)


def test_work_that_comes_twice_is_no_loop():
    work = work_in("a b a c a b")
    assert (group.loop_of_each(inferences_of(work), work) == NO_LOOP).tolist() == [0, 1, 0, 1, 0, 1]


def trials(kernel, ending=""):
    return "".join(f"{kernel}/{size}{ending} " for size in range(12))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (trials("a") + trials("b") + trials("a"), "aab! " * 5),
        (trials("a", "!"), "aab! " * 20),
        (trials("a") + "aab! " + trials("b"), "aab! " * 20),  # two models, each tuned in its turn
        (trials("a"), "a/3! " * 20),
        (trials("a"), "a/3 " * 20),
        ("w " * 50, "aab! " * 20),  # converting weights
        ("big! " * 5, "aab! " * 20),
        ("", "first! " * 30 + "second! " * 30),
        ("", "first " * 30 + "second! " * 30),
        ("", "model! " * 30 + trials("a") + "model! " * 30),
        ("", "aaaa " * 30 + "second! " * 30),
        ("", ("first" * 9 + "! ") * 8 + "second! " * 30),
        ("", "a " * 1000 + "check! " * 3),
        ("", randomly(60, lambda random: f"a/{random.randrange(5)}!") + " check!" * 3),
        ("", randomly(60, lambda random: f"a/{random.randrange(5)}!")),
    ],
)
def test_start_up(before, after):
    inferences, _ = loops_in(before + after)
    assert np.count_nonzero(inferences["finish"] <= start_up.end_of_preparation(inferences)) == len(
        before.split()
    )


def test_tuning_is_no_loop_even_with_nothing_after_it():
    assert start_up.is_tuning(loops_in(trials("a"))[0]).all()
    for model in trials("a", "!"), trials("ab"), trials("a", " ."):
        assert not start_up.is_tuning(loops_in(model)[0]).any()


DETECT, TRACK = "d" * 20 + "! ", "tttt! "


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ((DETECT + TRACK * 10) * 10, 100),
        (randomly(200, lambda r: DETECT * (r.random() < 0.25) + TRACK), 200),
        (randomly(200, lambda r: DETECT * (r.random() < 0.25) + TRACK + "."), 200),
        (randomly(100, lambda r: DETECT + TRACK * r.randrange(5)), 100),
        (randomly(100, lambda r: "dd! " + "c" * 30 + "!" if r.random() < 0.3 else "dd!"), 100),
        (randomly(100, lambda r: "ddddd! " + ("c" * 9 + "! ") * r.randrange(5)), 100),
        (randomly(100, lambda r: DETECT + TRACK * r.randrange(1, 5) + "."), 100),
        (randomly(100, lambda r: "dddddddtttt!" if r.random() < 0.3 else TRACK), 100),
        (randomly(100, lambda r: r.choice(["dddd! .", "tttt! ."])), 100),
        ((DETECT + TRACK * 2 + DETECT) * 30 + DETECT + TRACK * 5, 61),
        (DETECT * 40 + TRACK * 60, 100),
        ((DETECT * 30 + TRACK * 50) * 3, 240),
        (("p" * 90 + "! " + TRACK * 40 + ". ") * 6, 240),  # prompts, then tokens
    ],
    ids=range(13),
)
def test_pace(text, frames):
    assert pace.frames_among(*loops_in(text)).sum() == frames
