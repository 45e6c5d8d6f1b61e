#!/data/data/com.termux/files/usr/bin/sh
# Installs clprobe inside Termux, from the checkout that holds this script.
set -eu

case "$(dpkg --print-architecture 2>/dev/null) $(uname -m)" in
"arm "* | *i686* | *armv[78]*)
    echo "This is 32-bit Termux, which has no SciPy, and clprobe needs SciPy." >&2
    echo "Install 64-bit Termux, or run clprobe on a laptop and reach this device with adb." >&2
    exit 1
    ;;
esac
cd "$(dirname "$0")/.."

# Termux's own builds of what would take hours to compile on a phone.
pkg install -y clang lld python python-pip python-numpy python-scipy python-psutil matplotlib
pip install hatchling charset-normalizer jinja2 msgspec pyelftools rich typer

# No dependencies: pyopencl and py-spy are not used here, and clang stands in for ziglang.
CLPROBE_CLANG=clang pip install --no-deps --no-build-isolation .
clprobe devices
