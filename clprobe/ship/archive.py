"""An AAR: Android's archive of a library, which Gradle takes as a dependency.

jni/ goes into the APK. prefab/ offers the same libraries and their header to CMake and ndk-build.
"""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence

from clprobe.ship.cure import Cure
from clprobe.ship.library import make_library
from clprobe.target.binaries import CURE, CURE_HEADER
from clprobe.target.packages import ANDROID_ABIS

MODULE = CURE.removeprefix("lib").removesuffix(".so")  # what System.loadLibrary takes
_OLDEST_API = 24
_OLDEST_NDK = 21  # Prefab wants one named, though the library is built without an NDK
_MANIFEST = f"""<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="clprobe.cure">
    <uses-sdk android:minSdkVersion="{_OLDEST_API}" />
</manifest>
"""


def make_archive(cure: Cure, abis: Sequence[str]) -> bytes:
    module = f"prefab/modules/{MODULE}"
    files = {
        "AndroidManifest.xml": _MANIFEST.encode(),
        "classes.jar": _zipped({}),
        "R.txt": b"",
        "prefab/prefab.json": _json(schema_version=2, name=MODULE, dependencies=[]),
        f"{module}/module.json": _json(export_libraries=[]),
        f"{module}/include/{CURE_HEADER.name}": CURE_HEADER.read_bytes(),
    }
    for abi in abis:
        name, library = ANDROID_ABIS[abi], make_library(cure, abi, CURE)
        files[f"jni/{name}/{CURE}"] = files[f"{module}/libs/android.{name}/{CURE}"] = library
        files[f"{module}/libs/android.{name}/abi.json"] = _json(
            abi=name, api=_OLDEST_API, ndk=_OLDEST_NDK, stl="none", static=False
        )
    return _zipped(files)


def _json(**fields: object) -> bytes:
    return json.dumps(fields, indent=2).encode()


def _zipped(files: Mapping[str, bytes]) -> bytes:
    """The entries carry no time, so the same cure always gives the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
