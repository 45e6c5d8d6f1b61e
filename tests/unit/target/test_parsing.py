"""What adb and boards say, on transcripts written for these tests."""

import pytest

from clprobe import ClprobeError, run
from clprobe.analysis.attribution.load import detect_soc
from clprobe.target import adb
from clprobe.target.facts import parse_facts

LISTING = """* daemon not running; starting now at tcp:5037
* daemon started successfully
List of devices attached
it's "mine" 1\tunauthorized
10.0.0.2:5555\tdevice
????\tno permissions (missing udev rules? user is in the plugdev group)

"""


def test_a_messy_listing():
    assert [(each.serial, each.state) for each in adb.parse_devices(LISTING)] == [
        ('it\'s "mine" 1', "unauthorized"),
        ("10.0.0.2:5555", "device"),
        ("????", "no permissions"),
    ]


def test_an_unauthorized_board_says_what_to_do(tmp_path, monkeypatch):
    (tmp_path / "listing").write_text(LISTING)
    (program := tmp_path / "my adb").write_text("#!/bin/sh\ncat listing\n")
    program.chmod(0o755)
    monkeypatch.setenv("ADB", str(program))
    with pytest.raises(ClprobeError, match=r"unauthorized.*accept the USB debugging prompt"):
        run(serial='it\'s "mine" 1')


def test_a_missing_adb_says_how_to_get_it():
    with pytest.raises(ClprobeError, match=r"adb was not found.*platform-tools"):
        run(serial="any")


@pytest.mark.parametrize(
    ("said", "abi"),
    [
        ("machine aarch64|abi arm64-v8a|android 11", "android-arm64"),
        ("machine armv8l|abi armeabi-v7a|android 9", "android-armv7"),
        ("machine aarch64|abi armeabi-v7a|android 9", "android-armv7"),
        ("machine x86_64|linker /system/bin/linker64", "android-x86_64"),
        ("machine aarch64|abi|linker /lib/ld-linux-aarch64.so.1", "linux-arm64"),
        ("machine aarch64|linker /lib/ld-linux-armhf.so.3", "linux-armv7"),
        ("machine aarch64|linker /lib/ld-musl-aarch64.so.1", "musl-arm64"),
    ],
)
def test_the_abi_and_the_libc(said, abi):
    assert parse_facts("".join(f"fact {line}\r\n" for line in said.split("|"))).abi == abi


def test_cores_soc_and_a_few_sensors_of_each_kind():
    zones = "".join(f"fact sensor /zone{n}/temp CPU temperature\n" for n in range(30))
    facts = parse_facts(f"WARNING: linker noise\nfact cpus 0-3,6-7 \nfact soc  SA8155P \n{zones}")
    assert (facts.cores, detect_soc(facts.soc), len(facts.sensors)) == (6, "sa8155p", 4)
    assert detect_soc("SM8150") is None
