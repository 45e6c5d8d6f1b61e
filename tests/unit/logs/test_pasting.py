"""However a log was pasted, it reads as the clean one does, and the clean one reads right."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clprobe.errors import UsageError
from tests.unit.logs import writers
from tests.unit.logs.writers import Event, Node, explained

seeded = settings(max_examples=120)


def each_line(before, after=""):
    return lambda log: "".join(f"{before}{line}{after}\n" for line in log.splitlines())


# A paste goes through these stages in order, taking at most one form from each.
STAGES = [
    {"decimal commas": lambda log: re.sub(r"(?<=\d)\.(?=\d)", ",", log)},
    {
        "tabs as spaces": str.expandtabs,
        "no indentation": lambda log: re.sub(r"(?m)^[ \t]+", "", log),
        "blank lines": lambda log: log.replace("\n", "\n\n"),
    },
    {"colour": each_line("\x1b[1;32m", "\x1b[0m")},
    {
        "logcat": each_line("07-19 08:15:42.907  2210  2231 I MNNJNI  : "),
        "logcat brief": each_line("I/MNNJNI  ( 2210): "),
        "logcat time": each_line("07-19 08:15:42.907 I/MNNJNI  ( 2210): "),
        "studio": each_line("2025-07-19 08:15:42.907  2210-2231  MNNJNI    org.demo.app    I  "),
        "glog": each_line("I0719 08:15:42.907113  2210 profiler.cc:88] "),
        "logging": each_line("2025-07-19 08:15:42,907 - INFO - "),
        "mpirun": each_line("[1,0]<stdout>:"),
    },
    {"fence": lambda log: f"```text\n{log}```\n", "indented": each_line("    ")},
    {"prose": lambda log: f"推理很慢, on 2 of 8 cores:\n{log}Is 3.5 ms normal? 谢谢\n"},
    {"quoted": each_line("> "), "quoted twice": each_line("> > ")},
    {
        "crlf": lambda log: log.replace("\n", "\r\n"),
        "cr": lambda log: log.replace("\n", "\r"),
        "one line": lambda log: log.replace("\n", " "),
        "web page": lambda log: " ".join(log.split()),
    },
]
FORMS = {name: form for stage in STAGES for name, form in stage.items()}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk"]
OTHER_LOGS = {
    "modulebasic": writers.modulebasic() + writers.modulebasic(age=1) + writers.modulebasic(age=2),
    "kernel time": writers.kernel_times(readback_us=7) * 2,
    "paddle-lite": writers.paddle_lite(concise=False) + writers.paddle_lite(),
    "tflite": writers.tflite(delegate=writers.ON_OPENCL),
}

pastes = st.tuples(*(st.none() | st.sampled_from(list(stage)) for stage in STAGES))
encodings = st.sampled_from(ENCODINGS)
words = st.text("abcdefg_", min_size=1, max_size=8)
names = words | st.sampled_from(["Scale LossGrad", "[bold red]x[/]", "卷积", "a::b", "CPU->GPU"])
times = st.integers(1, 9_999_999).map(lambda count: count / 10_000)
nodes = st.lists(
    st.builds(
        Node,
        names | st.integers(0, 999).map(str),
        st.sampled_from(["Convolution", "Raster", "While"]),
        times,
        st.integers(1, 500),
    ),
    min_size=1,
    max_size=8,
    unique_by=lambda node: node.name,
)
events = st.lists(
    st.builds(Event, names, st.integers(1, 99_999), times, st.just(()), st.none()),
    min_size=1,
    max_size=6,
    unique_by=lambda event: event.name,
).map(lambda found: sorted(found, key=lambda event: -event.ms))


def paste(log, forms, encoding):
    for form in filter(None, forms):
        log = FORMS[form](log)
    return log.encode(encoding)


def read_alike(log, forms, encoding):
    clean = explained(log)
    assert explained(paste(log, forms, encoding)) == clean
    assert not {"incomplete-log", "figures-disagree"} & {f["id"] for f in clean["findings"]}
    return clean["tables"]


def column(table, key):
    return [op[key] for op in table["ops"]]


@seeded
@given(nodes, st.integers(0, 3), pastes, encodings)
def test_v2basic(nodes, age, forms, encoding):
    (table,) = read_alike(writers.v2basic(nodes, age=age), forms, encoding)
    assert column(table, "name") == [node.name for node in nodes]
    assert column(table, "type") == [node.type if age < 2 else "Unknown" for node in nodes]
    assert column(table, "total_ms") == [node.ms for node in nodes]


@seeded
@given(nodes, pastes, encodings)
def test_timeprofile(nodes, forms, encoding):
    named, typed = read_alike(writers.timeprofile(nodes), forms, encoding)
    assert column(named, "name") == [node.name for node in nodes]
    assert column(named, "total_ms") == [node.ms for node in nodes]
    assert sum(column(typed, "calls")) == len(nodes)
    assert named["same_time_as"] == 1


@seeded
@given(st.lists(events, min_size=1, max_size=3), st.tuples(*[st.booleans()] * 3), pastes, encodings)
def test_paddle(threads, options, forms, encoding):
    merged, ratio, gpu = options
    threads = {None: threads[0]} if merged else dict(enumerate(threads))
    (table,) = read_alike(writers.paddle(threads, ratio=ratio, gpu=gpu), forms, encoding)
    expected = [(thread, event) for thread, events in threads.items() for event in events]
    assert column(table, "thread") == [thread for thread, _ in expected]
    assert column(table, "name") == [event.name for _, event in expected]
    assert column(table, "calls") == [event.calls for _, event in expected]
    assert column(table, "total_ms") == pytest.approx([e.ms for _, e in expected], rel=1e-5)


@seeded
@given(events, st.data(), st.sampled_from([None, 0]), pastes, encodings)
def test_nested_events_are_not_added(events, data, thread, forms, encoding):
    events = [event._replace(ms=event.ms + 5) for event in events]
    for at in data.draw(st.sets(st.integers(0, len(events) - 1), min_size=1, max_size=3)):
        name = data.draw(st.sampled_from([f"{events[at].name}/compute", "GpuMemcpySync:CPU->GPU"]))
        events[at] = events[at]._replace(parts=(Event(name, 3, events[at].ms * 0.37),))
    log = writers.paddle({thread: events}, gpu=True, overhead=0.1)
    (table,) = read_alike(log, forms, encoding)
    assert column(table, "name") == [event.name for event in events]
    assert [op["inside"] for op in table["nested"]] == [e.name for e in events if e.parts]


@pytest.mark.parametrize("form", FORMS)
def test_a_log_of_every_format_in_each_form(form):
    log = writers.GPU_LOG.read_text() + writers.timeprofile() + writers.merged_and_threads()
    tools = [table["tool"] for table in read_alike(log, [form], "utf-8")]
    assert tools == ["mnn-v2basic", *["mnn-timeprofile"] * 2, *["paddle"] * 2]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("log", OTHER_LOGS.values(), ids=OTHER_LOGS)
def test_the_other_formats_in_each_form(log, form):
    assert read_alike(log, [form], "utf-8")


def test_logcat_gives_each_cell_of_timeprofile_a_line():
    log = writers.timeprofile()
    assert explained(FORMS["logcat"](log.replace("\t", "\t\n"))) == explained(log)


def test_utf_16_appended_to_utf_8():
    first, second = writers.v2basic(), writers.merged_and_threads()
    assert explained(first.encode() + second.encode("utf-16")) == explained(first + second)


@pytest.mark.parametrize(
    "log",
    [
        writers.v2basic(),
        writers.timeprofile(by_name=False),
        writers.paddle({0: writers.EVENTS}),
        writers.modulebasic(age=1),
        writers.paddle_lite(),
    ],
    ids=["v2basic", "timeprofile", "paddle", "modulebasic", "paddle-lite"],
)
def test_a_log_cut_anywhere_is_refused_marked_or_whole(log):
    whole = [(op["name"], op["total_ms"]) for op in explained(log)["tables"][0]["ops"]]
    for end in range(len(log)):
        try:
            (table,) = explained(log[:end])["tables"]
        except UsageError:
            continue
        rows = [(op["name"], op["total_ms"]) for op in table["ops"]]
        assert rows == whole[: len(rows)]
        assert rows == whole or not table["complete"]


@seeded
@given(st.data())
def test_damage_anywhere_ends_in_a_result_or_a_message(data):
    log = writers.v2basic() + writers.timeprofile() + writers.merged_and_threads()
    log = data.draw(st.sampled_from([log, "".join(OTHER_LOGS.values())]))
    for _ in range(data.draw(st.integers(1, 6))):
        start = data.draw(st.integers(0, len(log)))
        junk = data.draw(st.sampled_from(["", "0", " 0 ", "\n", "...", "9e99", "nan", "\x1b"]))
        log = log[:start] + junk + log[start + data.draw(st.integers(0, 200)) :]
    tables = explained(log)["tables"]
    assert writers.text(log)
    assert all(op["total_ms"] >= 0 for table in tables for op in table["ops"])
