"""`clprobe report`: where its output goes, and the tables in text, Markdown and CSV."""

import csv
import io
import json
import random

import msgspec
import pytest
from markdown_it import MarkdownIt

from clprobe.report.blocks import Column, Command, Paragraph, Row, Table
from clprobe.report.formats import markdown
from tests.invented import factory

FORMATS = ("text", "markdown", "csv", "perfetto", "html")
READ, ENQUEUE, BUILD = "clEnqueueReadBuffer", "clEnqueueNDRangeKernel", "clBuildProgram"


def csv_rows(clprobe, path, table, *options):
    text = clprobe("report", path, "--format", "csv", *options).stdout
    return [row for row in csv.DictReader(io.StringIO(text)) if row["Table"].startswith(table)]


@pytest.mark.parametrize("format", ["text", "markdown", "csv"])
def test_each_format_has_every_table(clprobe, saved, format):
    text = clprobe("report", saved(factory.run()), "--format", format).stdout
    words = ("Use callback+map", "peak", "Threads", "Event", "Ratio", "raster_4", "Conditions")
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize(
    ("sort", "order"),
    [
        ("total", [READ, ENQUEUE, BUILD]),
        ("calls", [ENQUEUE, READ, BUILD]),
        ("max", [BUILD, READ, ENQUEUE]),
        ("average", [BUILD, READ, ENQUEUE]),
        ("first-end", [BUILD, ENQUEUE, READ]),
        ("cpu", [READ, ENQUEUE, BUILD]),
    ],
)
def test_events_can_be_sorted(clprobe, saved, sort, order):
    rows = csv_rows(clprobe, saved(factory.trace()), "API calls", "--sort", sort)
    assert [row["Event"] for row in rows] == order


def test_start_up_has_a_table_of_its_own(clprobe, saved):
    path = saved(factory.cured())
    assert BUILD not in [row["Event"] for row in csv_rows(clprobe, path, "API calls")]
    assert BUILD in [row["Event"] for row in csv_rows(clprobe, path, "With start-up")]


def test_threads_are_merged_or_kept_apart(clprobe, saved):
    path = saved(factory.trace())
    merged = csv_rows(clprobe, path, "API calls")
    figures = [float(merged[1][name]) for name in ("Calls", "Total", "Min", "Max", "Ave", "CPU")]
    assert figures == pytest.approx([5100, 300, 0.02, 0.9, 300 / 5100, 234.6], abs=1e-6)
    assert sum(float(row["Ratio"]) for row in merged) == pytest.approx(100)

    apart = csv_rows(clprobe, path, "API calls", "--by-thread")
    calls = {row["Thread"]: row["Calls"] for row in apart if row["Event"] == ENQUEUE}
    assert calls == {"100": "5040", "102": "60"}


@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "a;=1+1"])
@pytest.mark.parametrize("delimiter", ",;")
def test_csv_holds_no_formula(clprobe, saved, name, delimiter):
    text = clprobe("report", saved(factory.named(name)), "--format", "csv").stdout
    cells = [
        cell.strip() for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row
    ]
    signed = [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert name[-2:] in text
    assert [cell for cell in signed if not cell[1:].replace(".", "").isdigit()] == []


@pytest.mark.parametrize(
    "name",
    [
        "<img src=x> &amp; </table>",
        "a|b\\|c\\",
        "[a](b) ![a](b) `c` **d** _e_ __f__ ~~g~~",
        "# a",
        "1. a",
        "- a",
        "---",
        "> a",
        "conv_2d $x$ http://a.example",
    ],
)
def test_markdown_shows_names_as_they_are(name):
    text = markdown.render([Paragraph(name), Table("", [Column("a")], [Row([name])])])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inlines for child in children} == {"text"}
    assert ["".join(child.content for child in each) for each in inlines] == [name, "a", name]


def test_markdown_keeps_a_command_whole():
    line = "echo '```' *a* <b>"
    [fence] = MarkdownIt().parse(markdown.render([Command(line)]))
    assert (fence.type, fence.content) == ("fence", f"{line}\n")


def test_markdown_mentions_nobody():
    assert "@someone" not in markdown.render([Paragraph("@someone")])


def test_the_output_name_chooses_the_format(clprobe, saved, tmp_path):
    done = clprobe("report", saved(factory.watch()), "-o", tmp_path / "report.md")
    assert (done.returncode, done.stdout) == (0, "")
    assert (tmp_path / "report.md").read_text("utf-8").startswith("### Made-up GPU")


def test_the_result_is_never_overwritten(clprobe, saved, tmp_path):
    path = saved(factory.watch())
    before = path.read_bytes()
    (tmp_path / "link").symlink_to(path)
    for output in (path, tmp_path / "link", tmp_path / "absent" / ".." / path.name):
        done = clprobe("report", path, "-o", output)
        assert done.returncode == 2 and "is the file being read" in done.stderr
    assert path.read_bytes() == before


def test_a_trace_is_not_poured_into_a_terminal(on_terminal, saved):
    path = saved(factory.watch())
    beside = path.with_name("result.perfetto.json")
    assert on_terminal("report", path, "--format", "perfetto").strip() == f"Saved {beside}"
    assert json.loads(beside.read_bytes())["traceEvents"]


def distort(value, rng):
    """The same types, with values that no measurement would give."""
    if isinstance(value, dict):
        return {key: distort(item, rng) for key, item in value.items()}
    if isinstance(value, list):
        may_empty = value and isinstance(value[0], dict) and rng.random() < 0.15
        return [] if may_empty else [distort(item, rng) for item in value]
    if isinstance(value, float):
        return rng.choice([value, value, 0.0, -value, 5e-324, 1e-8, 1e20, -1e20])
    return rng.choice([value, 0, 10**20]) if type(value) is int else value


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_whatever_loads_can_be_rendered(clprobe, tmp_path, seed):
    result = [factory.run(3, 2), factory.cured(), factory.watch(), factory.named("")][seed % 4]
    document = distort(msgspec.to_builtins(result), random.Random(seed)) | {"version": 1}
    path = tmp_path / "odd.json"
    path.write_text(json.dumps(document))
    for format in FORMATS:
        done = clprobe("report", path, "--format", format)
        assert (done.returncode, done.stderr) == (0, "")
    assert clprobe("compare", path, path).returncode == (0 if document["cases"] else 2)
    assert clprobe("check", path, "--max-load", 10).returncode in (0, 1)
