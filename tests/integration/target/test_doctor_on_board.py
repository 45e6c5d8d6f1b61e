"""doctor over the real adb and adbd. Its other checks reach the board as these do."""

import json
from pathlib import Path

from clprobe import doctor
from clprobe.formats import checkup as storage
from clprobe.options.doctor import DoctorOptions
from tests.integration.target.moments import when


def examine(serial, *progress):
    """Returns the saved file's text, and its checks' details by status."""
    saved = storage.save(doctor.examine(DoctorOptions(serial=serial), *progress), Path("out.json"))
    found = {"passed": {}, "failed": {}, "skipped": {}}
    for check in json.loads(saved.read_text())["checks"]:
        found[check["status"]][check["name"]] = check["detail"]
    return saved.read_text(), found


def test_a_board_passes_and_the_file_does_not_name_it(bench, monkeypatch):
    kept = "kernels", "buffers", "preload"
    monkeypatch.setattr(doctor, "_TESTS", {name: doctor._TESTS[name] for name in kept})
    text, checks = examine(serial := bench.plug_in_adreno())
    assert list(checks["passed"]) == ["library", *kept]
    assert serial not in text
    assert str(bench.folder) not in text
    bench.assert_left_clean()


def test_a_pulled_cable_fails_one_check(bench):
    serial = bench.plug_in_adreno()
    _, checks = examine(serial, when("Checking buffers", bench.daemon.kill))
    (detail,) = checks["failed"].values()
    assert "connection to SERIAL was lost" in detail
    assert "kernels" in checks["passed"]
