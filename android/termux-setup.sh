#!/data/data/com.termux/files/usr/bin/sh
# Installs clprobe inside Termux, from the checkout that holds this script.
set -eu
cd "$(dirname "$0")/.."

# Termux's own builds of what would take hours to compile on a phone.
pkg install -y clang lld python python-pip python-numpy python-scipy python-psutil matplotlib
pip install hatchling jinja2 msgspec rich typer

# No dependencies: pyopencl and py-spy are not used here, and clang stands in for ziglang.
CLPROBE_CLANG=clang pip install --no-deps --no-build-isolation .
clprobe devices
