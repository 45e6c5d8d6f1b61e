"""All that `clprobe explain` says about a log, and its JSON form."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import msgspec

from clprobe.logs import findings
from clprobe.logs.findings import Profile
from clprobe.logs.reader import FORMATS
from clprobe.logs.table import Log, Table, by_type
from clprobe.result import Finding
from clprobe.storage.text import printable


@dataclass(frozen=True)
class Section:
    number: int  # the table's place in the log, from 1
    profile: Profile
    findings: list[Finding]


@dataclass(frozen=True)
class Step:
    purpose: str
    command: str


@dataclass(frozen=True)
class Explanation:
    log: Log
    sections: list[Section]  # tables that repeat another's time have none
    findings: list[Finding]  # about the log as a whole
    blind_spots: list[str]
    next_steps: list[Step]


def explain(log: Log, path: Path | None) -> Explanation:
    sections = []
    for number, table in enumerate(log.tables, 1):
        if not table.same_time_as:
            profile = Profile(table, by_type(table.ops), table.whole_ms)
            sections.append(Section(number, profile, findings.of_table(profile)))
    tools = dict.fromkeys(table.tool for table in log.tables)
    blind_spots = [FORMATS[tool].blind_spot for tool in tools]
    return Explanation(log, sections, findings.of_log(log), blind_spots, _next_steps(log, path))


def _next_steps(log: Log, path: Path | None) -> list[Step]:
    trace = Step("Split your own program's CPU time by cause", "clprobe trace -- PROGRAM")
    watch = Step("See which threads of the running process use the CPU", "clprobe watch NAME")
    runs = [table for table in log.tables if table.is_mnn and table.ops]
    if not runs:
        return [watch, trace] if log.loads else [watch]

    purpose = "Compare ways to run a stand-in for this model with OpenCL"
    device = f" --device {log.gpu}" if log.gpu else ""
    if path and path.is_file():
        # A bare word could be taken for the name of a built-in workload.
        file = f"./{path}" if str(path) == path.stem else str(path)
        run = Step(purpose, f"clprobe run --workload {shlex.quote(printable(file))}{device}")
    else:
        run = Step(f"{purpose} (save the log first)", f"clprobe run --workload LOG{device}")
    uses_opencl = any(
        table.backend == "OpenCL" or (table.enqueue_only and not table.backend) for table in runs
    )
    return [trace if uses_opencl else watch, run]


def to_json(explanation: Explanation) -> bytes:
    tables = explanation.log.tables
    places = {id(table): place for place, table in enumerate(tables)}
    found = [
        {"id": finding.id, "text": finding.text, "table": section.number - 1}
        for section in explanation.sections
        for finding in section.findings
    ]
    found += [{"id": each.id, "text": each.text, "table": None} for each in explanation.findings]
    return msgspec.json.encode(
        {
            "tables": [_table_json(table, places.get(id(table.same_time_as))) for table in tables],
            "findings": found,
            "loads": explanation.log.loads,
            "blind_spots": explanation.blind_spots,
            "next_steps": explanation.next_steps,
        }
    )


def _table_json(table: Table, same_time_as: int | None) -> dict[str, object]:
    return {
        "tool": table.tool,
        "title": table.title,
        "complete": table.complete,
        "unreadable_rows": table.unreadable_rows,
        "same_time_as": same_time_as,
        "backend": table.backend,
        "runs": table.runs,
        "frame_ms": table.frame_ms,
        "ops": table.ops,
        "nested": table.nested,
    }
