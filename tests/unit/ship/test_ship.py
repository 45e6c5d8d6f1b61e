"""What `ship` accepts, says and writes. Nothing here runs a library."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from elftools.elf.elffile import ELFFile

from clprobe.commands.ship import ship
from clprobe.errors import ClprobeError
from clprobe.formats import results
from clprobe.result import Device
from tests.invented import factory

ADRENO = Device("QUALCOMM Adreno(TM)", version="OpenCL 2.0 Adreno(TM) 640", driver="build é 37")
MACHINES = {"arm64-v8a": "EM_AARCH64", "armeabi-v7a": "EM_ARM", "x86_64": "EM_X86_64"}
SAME = {"output_verified": True, "output_check": "all 40 outputs were the same"}


def saved(cases=None, **changed):
    """`cases` gives each strategy's own fields."""
    result = factory.trace()
    cases = {"original": {}, "replay": SAME} | (cases or {})
    result = replace(
        result,
        device=ADRENO,
        recommended="replay",
        workload=replace(result.workload, command=["./detect"]),
        conditions=replace(result.conditions, abi="android-arm64"),
        cases=[replace(result.cases[0], name=name, **own) for name, own in cases.items()],
    )
    results.save(replace(result, **changed), path := Path("result.json"))
    return path


def shipped(source=None, output="libcure.so", strategy=None, abis=(), any_device=False):
    return " ".join(ship(source, strategy, abis, any_device, Path(output)))


def built_in(data):
    """As the library itself finds it: through its symbol."""
    elf = ELFFile(io.BytesIO(data))
    [symbol] = elf.get_section_by_name(".dynsym").get_symbol_by_name("clprobe_built_in")
    [at] = elf.address_offsets(symbol["st_value"])
    return [text.decode() for text in data[at + 16 : at + symbol["st_size"]].split(b"\0") if text]


def build_id(path):
    notes = ELFFile(io.BytesIO(Path(path).read_bytes())).get_section_by_name(".note.gnu.build-id")
    return next(notes.iter_notes())["n_desc"]


def test_a_library_has_the_result_s_strategy_device_and_abi_and_its_own_name():
    said = shipped(saved(), "out/libmy cure.so")
    data = Path("out/libmy cure.so").read_bytes()
    elf = ELFFile(io.BytesIO(data))
    assert built_in(data) == ["replay", ADRENO.name, ADRENO.version, ADRENO.driver]
    assert elf["e_machine"] == "EM_AARCH64"
    assert (
        next(elf.get_section_by_name(".dynamic").iter_tags("DT_SONAME")).soname == "libmy cure.so"
    )
    assert "clprobe_turn_off" in Path("out/clprobe_cure.h").read_text()
    assert "acts only on QUALCOMM Adreno(TM) with driver build é 37" in said
    assert "were checked: all 40 outputs were the same." in said


def test_for_any_device_and_without_a_result():
    assert "Nothing was proved" not in shipped(saved(), "a.so", any_device=True)
    assert "Nothing was proved" in shipped(None, "b.so", " Callback + flush=4", ["armeabi-v7a"])
    assert built_in(Path("a.so").read_bytes()) == ["replay"]
    assert built_in(Path("b.so").read_bytes()) == ["callback+flush=4"]


def test_the_build_id_follows_the_contents():
    ids = []
    for strategy in "replay", "poll", "replay":
        shipped(strategy=strategy)
        ids.append(build_id("libcure.so"))
    assert ids[0] == ids[2] != ids[1]


def test_unchecked_outputs_and_a_library_for_another_system_are_said():
    said = shipped(saved({"replay": {"output_verified": None}}), abis=["linux-x86_64"])
    assert "were not checked. To check them:" in said
    assert "clprobe trace --strategy auto --among replay -- ./detect" in said
    assert "measured on android-arm64" in said


@pytest.mark.parametrize("abis", [[], ["android-arm64"]])
def test_an_aar_has_the_layout_that_android_documents(abis):
    said = shipped(saved(), "cure.aar", abis=abis)
    archive, module = zipfile.ZipFile("cure.aar"), "prefab/modules/clprobe-cure"
    names = ["arm64-v8a"] if abis else list(MACHINES)
    assert 'System.loadLibrary("clprobe-cure")' in said
    assert ElementTree.fromstring(archive.read("AndroidManifest.xml")).get("package")
    assert zipfile.ZipFile(archive.open("classes.jar")).namelist() == []
    assert archive.read("R.txt") == b""
    assert json.loads(archive.read("prefab/prefab.json"))["schema_version"] == 2
    assert b"clprobe_state" in archive.read(f"{module}/include/clprobe_cure.h")
    assert [name.split("/")[1] for name in archive.namelist() if name.startswith("jni/")] == names
    for name in names:
        data = archive.read(f"jni/{name}/libclprobe-cure.so")
        assert ELFFile(io.BytesIO(data))["e_machine"] == MACHINES[name]
        assert built_in(data)[:2] == ["replay", ADRENO.name]
        assert archive.read(f"{module}/libs/android.{name}/libclprobe-cure.so") == data
        assert json.loads(archive.read(f"{module}/libs/android.{name}/abi.json"))["abi"] == name


WRONG = {"output_verified": False}


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"cases": {"replay": WRONG}}, "replay changed the program's outputs"),
        ({"cases": {"replay": WRONG}, "recommended": None}, "replay changed the program's outputs"),
        ({"cases": {"replay": WRONG, "poll+replay": {}}, "recommended": "poll+replay"}, "changed"),
        ({"cases": {"replay": {"failure": "hung"}}}, "With replay the program hung"),
        ({"recommended": None}, r"(?s)recommends no cure.*--strategy auto -- \./detect"),
        ({"recommended": "original"}, "recommends no cure"),
        ({"command": "run"}, "result of `clprobe run`"),
        ({"device": Device("unknown device")}, "which device and driver.*--any-device"),
        ({"device": replace(ADRENO, driver="x" * 256)}, "does not fit.*--any-device"),
        ({"device": replace(ADRENO, name="\0GPU")}, "does not fit"),
    ],
)
def test_a_result_that_proves_nothing_good_is_refused(result, words):
    with pytest.raises(ClprobeError, match=words):
        shipped(saved(**result))
    assert [path.name for path in Path().iterdir()] == ["result.json"]


def test_another_cure_s_wrong_outputs_do_not_stop_a_sound_one():
    assert "with replay built in" in shipped(saved({"args": WRONG}))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "either a result"),
        ({"source": Path("any.json"), "strategy": "poll"}, "not both"),
        ({"strategy": "poll", "output": "cure.zip"}, r"must end in \.aar"),
        ({"strategy": "original"}, "changes nothing"),
        ({"strategy": "auto"}, "carries one strategy"),
        ({"strategy": "poll,replay"}, "carries one strategy"),
        ({"strategy": "relay"}, "unknown part"),
        ({"strategy": "poll", "abis": ["mips"]}, "--abi takes"),
        ({"strategy": "poll", "abis": ["android-arm64", "android-armv7"]}, "for one ABI"),
        ({"strategy": "poll", "abis": ["linux-arm64"], "output": "c.aar"}, "AAR cannot hold"),
        ({"strategy": "poll", "output": "l" * 61 + ".so"}, "shorter name"),
    ],
)
def test_bad_arguments_are_refused_and_write_nothing(arguments, words):
    with pytest.raises(ClprobeError, match=words):
        shipped(**arguments)
    assert not any(Path().iterdir())
