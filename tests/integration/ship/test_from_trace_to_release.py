"""A cure's whole way: found by a trace, shipped, linked into the program, and traced again."""

import subprocess
from pathlib import Path

from typer.testing import CliRunner

from clprobe import trace
from clprobe.cli.command_line import build_app
from tests import driver

KNOBS = {"name": "Test GPU", "recording": "qcom", "enqueue_us": 200, "device_us": 1000}


def test_a_linked_program_gets_the_cure_on_the_proved_device_and_no_other(known, client):
    ledger = known(**KNOBS)
    found = trace([client, "frames=9999"], strategy="original,replay", rounds=4, output="r.json")
    assert found.recommended == "replay"
    made = CliRunner().invoke(build_app(), "ship r.json -o libcure.so")
    flags = next(line for line in made.stdout.splitlines() if "--no-as-needed" in line).split()
    source = driver.HERE / "client.c"
    link = ["cc", source, *flags, f"-Wl,-rpath,{Path.cwd()}", "-lOpenCL", "-o", "released"]
    subprocess.run(link, check=True)

    def output_of(program):
        done = subprocess.run([program, "frames=50"], capture_output=True, text=True, check=True)
        return done.stdout, done.stderr, driver.totals(ledger).replayed_launches

    plain, _, _ = output_of(client)
    outputs, said, replayed = output_of("./released")
    assert (outputs, said) == (plain, "")
    assert replayed > 400

    as_shipped = trace(["./released", "frames=50"]).cases[0]
    assert as_shipped.cpu_ms.enqueue < found.cases[0].cpu_ms.enqueue / 3

    known(**KNOBS | {"name": "Next year's GPU"})
    outputs, said, replayed = output_of("./released")
    assert (outputs, replayed, said.count("\n")) == (plain, 0, 1)
    assert "Next year's GPU" in said
