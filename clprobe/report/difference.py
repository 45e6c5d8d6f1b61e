"""What `clprobe compare` prints."""

from clprobe.analysis.compare import Change, Difference, StrategyChange
from clprobe.report import overview
from clprobe.report.blocks import Block, Cell, Column, Paragraph, Row, Table, Tone, make_table
from clprobe.result import Result

_WEAKER = (
    "Separate runs are weaker evidence than interleaved ones: the intervals hold the noise within "
    "each run, but not a change of temperature or background load between them."
)
_VERBS = {"higher": "rose", "lower": "fell", "noise unknown": "has no interval"}
_TONES: dict[str, Tone] = {"higher": "bad", "lower": "good"}
# A part is listed if it has this share of the strategy's total, before or after.
_NOTABLE_SHARE = 0.01


def report(old: Result, new: Result, difference: Difference, limit: float | None) -> list[Block]:
    tables = (_totals(difference), _phases(difference), _loads(difference))
    cautions = [*difference.warnings, *(f"Note that {why}." for why in difference.unjudged)]
    if unknown := [each.name for each in difference.strategies if each.host_cpu.low is None]:
        cautions.append(
            f"The noise is unknown for {', '.join(unknown)}: an interval takes at least two rounds "
            "in each result, so any change there may be chance."
        )
    return [
        Paragraph(f"old: {overview.heading(old)}", "title"),
        Paragraph(f"new: {overview.heading(new)}", "title"),
        _answer(difference, limit),
        *(Paragraph(text) for text in cautions),
        *(table for table in tables if table.rows),
        Paragraph(_WEAKER, "note"),
    ]


def _answer(difference: Difference, limit: float | None) -> Paragraph:
    strategies = difference.strategies
    if limit is not None and (risen := difference.risen_above(limit)):
        return Paragraph(f"Failed: host CPU rose more than {limit:g}% in {_list(risen)}.", "bad")
    if not strategies or (limit is not None and difference.unjudged):
        return Paragraph("No verdict on host CPU a frame.", "bad")
    sentences = [
        f"Host CPU {verb} in {_list(moved)}."
        for verdict, verb in _VERBS.items()
        if (moved := [each for each in strategies if _verdict(each.host_cpu) == verdict])
    ] or ["No measurable difference in host CPU."]
    if limit is not None:
        sentences.insert(0, f"Passed: no rise is shown to be above {limit:g}%.")
    return Paragraph(" ".join(sentences), "answer")


def _list(strategies: list[StrategyChange]) -> str:
    changes = (f"{each.host_cpu.estimate:+.1f}%".replace("-", "−") for each in strategies)
    return ", ".join(
        f"{each.name} ({text})" for each, text in zip(strategies, changes, strict=True)
    )


def _verdict(change: Change) -> str:
    if change.low is None or change.high is None:
        return "noise unknown"
    return "higher" if change.low > 0 else "lower" if change.high < 0 else "within noise"


def _columns(change_format: str) -> list[Column]:
    return [
        *(Column(name, "{:.2f}", "ms a frame") for name in ("old", "new")),
        Column("change", change_format),
        *(Column(name, change_format, "95% interval") for name in ("low", "high")),
        Column("verdict"),
    ]


def _cells(change: Change) -> list[Cell]:
    return [change.old, change.new, change.estimate, change.low, change.high, _verdict(change)]


def _totals(difference: Difference) -> Table:
    rows = []
    for each in difference.strategies:
        tone = _TONES.get(_verdict(each.host_cpu), "plain")
        rows.append(Row([each.name, "host CPU", *_cells(each.host_cpu)], tone))
        if each.latency:
            rows.append(Row(["", "latency", *_cells(each.latency)]))
    columns = [Column("strategy"), Column(""), *_columns("{:+.1f}%")]
    return make_table("By strategy", columns, rows)


def _phases(difference: Difference) -> Table:
    rows = []
    for each in difference.strategies:
        least = _NOTABLE_SHARE * min(each.host_cpu.old, each.host_cpu.new)
        parts = [item for item in each.parts.items() if max(item[1].old, item[1].new) >= least]
        for index, (part, change) in enumerate(parts):
            rows.append(Row(["" if index else each.name, part, *_cells(change)]))
    columns = [Column("strategy"), Column("phase"), *_columns("{:+.2f}")]
    return make_table("Host CPU by phase", columns, rows)


def _loads(difference: Difference) -> Table:
    columns = [Column("name"), Column("old", "{:.1f}%"), Column("new", "{:.1f}%")]
    rows = [Row([name, *loads]) for name, loads in difference.loads.items()]
    return Table("Average load of one core, with unknown noise", columns, rows)
