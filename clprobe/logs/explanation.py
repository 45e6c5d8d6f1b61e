"""All that `clprobe explain` says about a log, and its JSON form."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import msgspec

from clprobe.logs import findings
from clprobe.logs.breakdown import Breakdown
from clprobe.logs.shape import is_fragment, model_tables
from clprobe.logs.table import Log, LogTable
from clprobe.report.blocks import Command
from clprobe.result import Finding
from clprobe.storage.text import printable


@dataclass(frozen=True)
class ExplainedTable:
    place: int  # in Log.tables
    breakdown: Breakdown
    findings: list[Finding]


@dataclass(frozen=True)
class Explanation:
    log: Log
    tables: list[ExplainedTable]  # all but those that repeat another's time
    findings: list[Finding]  # about the log as a whole
    blind_spots: list[str]
    next_steps: list[Command]


def explain(log: Log, path: Path | None) -> Explanation:
    tables = []
    for place, table in enumerate(log.tables):
        if not table.same_time_as:
            breakdown = Breakdown(table)
            tables.append(ExplainedTable(place, breakdown, findings.of_table(breakdown, place)))
    blind_spots = list(dict.fromkeys(table.format.blind_spot for table in log.tables))
    of_log = findings.of_log(log)
    return Explanation(log, tables, of_log, blind_spots, _next_steps(log, of_log, path))


def _next_steps(log: Log, of_log: list[Finding], path: Path | None) -> list[Command]:
    trace = Command("clprobe trace -- PROGRAM", "Split your own program's CPU time by cause")
    watch = Command("clprobe watch NAME", "See which threads of the running process use the CPU")
    if line := next((each.command for each in of_log if each.command), None):
        steps = [Command(line, "Divide the GPU's frame into kernels, launches and transfers")]
    elif any(table.may_be_opencl for table in log.tables):
        steps = [trace]
    elif any(t.settings.fallback and t.settings.fallback.of_whole_model for t in log.tables):
        steps = [Command("clprobe devices", "Check that OpenCL has a GPU here"), watch]
    else:
        steps = [watch] if log.tables else [watch, trace]
    if (models := model_tables(log)) and not is_fragment(models[0]):
        steps.append(_stand_in(log, path))
    return steps


def _stand_in(log: Log, path: Path | None) -> Command:
    purpose = "Compare ways to run a stand-in for this model with OpenCL"
    device = f" --device {log.gpu}" if log.gpu else ""
    if not (path and path.is_file()):
        return Command(f"clprobe run --workload LOG{device}", f"{purpose} (save the log first)")
    # A bare word could be taken for the name of a built-in workload.
    file = f"./{path}" if str(path) == path.stem else str(path)
    return Command(f"clprobe run --workload {shlex.quote(printable(file))}{device}", purpose)


def to_json(explanation: Explanation) -> bytes:
    tables = explanation.log.tables
    places = {table: place for place, table in enumerate(tables)}
    of_tables = [finding for table in explanation.tables for finding in table.findings]
    steps = [{"purpose": step.purpose, "command": step.line} for step in explanation.next_steps]
    return msgspec.json.encode(
        {
            "tables": [_table_json(table, places) for table in tables],
            "findings": [*of_tables, *explanation.findings],
            "loads": explanation.log.loads,
            "blind_spots": explanation.blind_spots,
            "next_steps": steps,
        }
    )


def _table_json(table: LogTable, places: dict[LogTable, int]) -> dict[str, object]:
    return {
        "tool": table.format.tool,
        "title": table.title,
        "times": table.times,
        "complete": table.complete,
        "unreadable_rows": table.unreadable_rows,
        "same_time_as": places[table.same_time_as] if table.same_time_as else None,
        "backend": table.settings.backend,
        "model": table.settings.model,
        "setup": table.settings.setup,
        "fallback": table.settings.fallback,
        "runs": table.runs,
        "frame_ms": table.frame_ms,
        "ops": table.ops,
        "nested": table.nested,
    }
