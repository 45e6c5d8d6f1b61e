"""Naming a device, and finding it by that name."""

import pytest

from clprobe.bench.choose import matches
from clprobe.formats.capture import write
from clprobe.formats.capture.devices import described_devices
from clprobe.formats.capture.read import read


def device(name, version):
    notes = write.note("device/0:0/name", name) + write.note("device/0:0/version", version)
    return described_devices(read(write.HEADER + notes))[0]


@pytest.mark.parametrize(
    ("name", "version", "label"),
    [
        ("QUALCOMM Adreno(TM)", "OpenCL 2.0 Adreno(TM) 640", "Adreno 640"),
        ("QUALCOMM Adreno(TM) 750", "OpenCL 3.0", "Adreno 750"),
        ("QUALCOMM Adreno(TM)", "OpenCL 2.0 Adreno(TM) 642L", "Adreno 642L"),
        ("Qualcomm(R) Adreno(TM) X1-85 GPU", "OpenCL 3.0", "Adreno X1-85"),
        ("FD630", "OpenCL 3.0", "Adreno 630"),
        ("QUALCOMM Adreno(TM)", "OpenCL 2.0", "Adreno"),
    ],
)
def test_an_adreno_is_named_and_found_by_its_model(name, version, label):
    adreno = device(name, version)
    assert (adreno.name, adreno.label) == (name, label)
    for spec in "adreno", label.upper(), label.replace(" ", ""), name, f"0:{label}":
        assert matches(spec, adreno), spec
    assert not matches("adreno 650", adreno)


def test_other_devices_keep_their_names():
    mali = device("Mali-G610 r0p0", "OpenCL 3.0 v1.g6p0")
    assert (mali.model, mali.label) == ("", "Mali-G610 r0p0")
    assert matches("mali g610", mali)
    assert not matches("adreno", mali)
