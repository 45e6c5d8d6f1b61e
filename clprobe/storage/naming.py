"""The name of a result's file, and its place in the commands that the result suggests."""

import itertools
import re
import shlex
from dataclasses import replace
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.result import Result

FOLDER = Path("results")
# Stands for the result's own file in its findings, which are made before that file has a name.
OWN_FILE = "RESULT.json"


def claim_new_file(result: Result) -> Path:
    """Makes the file, empty, so that no other clprobe takes the same name."""
    stem = _stem(result)
    for number in itertools.count(1):
        path = FOLDER / f"{stem}-{number}.json"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        except OSError as error:
            raise UsageError(
                f"Cannot write {path}: {error.strerror}. Choose another place with -o."
            ) from error
        return path
    raise AssertionError("unreachable")


def with_own_file(result: Result, path: Path) -> Result:
    """The result, with suggested commands that can be pasted."""

    def named(text: str) -> str:
        return re.sub(rf"(?<!\S){re.escape(OWN_FILE)}\b", lambda _: shlex.quote(str(path)), text)

    findings = [
        replace(each, text=named(each.text), command=each.command and named(each.command))
        for each in result.findings
    ]
    return replace(result, findings=findings, keep=[named(line) for line in result.keep])


def _stem(result: Result) -> str:
    subject = result.device.label if result.command == "run" else result.workload.name.split(" ")[0]
    words = re.findall(r"[a-z0-9]+", re.sub(r"\((tm|r)\)", "", subject.lower()))
    return "-".join(words[:6])[:60] or result.command
