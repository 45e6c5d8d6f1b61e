"""What kind of machine a target is. One shell script asks, here and on boards alike."""

from dataclasses import dataclass, field

from clprobe.formats.capture.cores import count_cores

# Plain sh, and every source is optional: boards lack getprop, and vendors hide sensors.
SCRIPT = r"""
say() { echo "fact $1 $2"; }
prop() { getprop "$1" 2>/dev/null; }
text() { cat "$1" 2>/dev/null | tr '\0\n' '  '; }
sensor() { [ -n "$(text "$1")" ] && say sensor "$1 $2"; }
say machine "$(uname -m 2>/dev/null)"
say kernel "$(uname -sr 2>/dev/null)"
say abi "$(prop ro.product.cpu.abi)"
say android "$(prop ro.build.version.release)"
say model "$(prop ro.product.model)"
say soc "$(prop ro.soc.model) $(text /sys/devices/soc0/machine)"
say soc "$(text /proc/device-tree/compatible)"
say cpus "$(text /sys/devices/system/cpu/present)"
for linker in /lib/ld-musl-* /lib*/ld-linux* /system/bin/linker*; do
    [ -e "$linker" ] && say linker "$linker"
done
for policy in /sys/devices/system/cpu/cpufreq/policy*; do
    sensor "$policy/scaling_cur_freq" "cpu${policy##*policy} frequency"
done
sensor /sys/class/kgsl/kgsl-3d0/gpuclk "GPU frequency"
sensor /sys/class/kgsl/kgsl-3d0/gpubusy "GPU load"
for gpu in /sys/class/devfreq/*gpu* /sys/class/devfreq/*mali*; do
    # Qualcomm lists the GPU's bus here too: gpubw, gpu-llcc-bw and their monitors.
    case ${gpu##*/} in *bw*|*bus*) continue ;; esac
    sensor "$gpu/cur_freq" "GPU frequency"
    sensor "$gpu/load" "GPU load"
done
sensor /sys/kernel/gpu/gpu_busy "GPU load"
for zone in /sys/class/thermal/thermal_zone*; do
    read -r kind 2>/dev/null < "$zone/type" || continue
    case $kind in
    # A trip point is a constant. On Qualcomm's boards, a bare "soc" is the battery's charge.
    *trip*|*batt*) ;;
    *[cC][pP][uU]*|*pkg*|soc?thermal*|soc_max|*core*-thermal|BIG)
        sensor "$zone/temp" "CPU temperature" ;;
    *[gG][pP][uU]*|G3D) sensor "$zone/temp" "GPU temperature" ;;
    esac
done
for process in /proc/[0-9]*; do
    read -r name 2>/dev/null < "$process/comm" || continue
    case $name in
    kgsl*|hgsl*|adreno*|gmu_f2h|mali*|kbase*|pan_js|panfrost*|panthor*|gfx_[0-9]*|comp_[0-9]*)
        # Only the kernel's own threads have no command line.
        [ -z "$(text "$process/cmdline")" ] && sensor "$process/schedstat" "$name thread" ;;
    esac
done
"""

_ARCHITECTURES = {"aarch64": "arm64", "arm64": "arm64", "arm": "armv7", "x86_64": "x86_64"}
_SENSORS_OF_A_NAME = 4  # phones have dozens of thermal zones, and some are slow to read


@dataclass(frozen=True)
class Facts:
    abi: str  # such as android-arm64 or linux-x86_64
    system: str
    cores: int
    soc: str = ""  # all that the machine says about its SoC
    sensors: dict[str, str] = field(default_factory=dict)  # path: name, which ends in its kind

    @property
    def sensor_setting(self) -> dict[str, str]:
        """The variable that has the preloaded library poll the sensors."""
        entries = (f"{path} {name}" for path, name in self.sensors.items())
        return {"CLPROBE_SENSORS": ";".join(entries)}


def parse_facts(output: str) -> Facts:
    said: dict[str, list[str]] = {}
    for line in output.splitlines():
        marker, name, value = [*line.strip().split(" ", 2), "", ""][:3]
        if marker == "fact" and value.strip():
            said.setdefault(name, []).append(value.strip())

    def one(name: str) -> str:
        return said.get(name, [""])[0]

    sensors: dict[str, str] = {}
    for path, _, name in (line.partition(" ") for line in said.get("sensor", [])):
        if list(sensors.values()).count(name) < _SENSORS_OF_A_NAME:
            sensors[path] = name
    android = one("android") and f"Android {one('android')}"
    return Facts(
        abi=_abi(one("abi") or one("machine"), " ".join(said.get("linker", [])), bool(android)),
        system=", ".join(filter(None, [one("model"), android, one("kernel"), one("machine")])),
        cores=count_cores(one("cpus")),
        soc=" ".join(said.get("soc", [])),
        sensors=sensors,
    )


def _abi(machine: str, linkers: str, has_properties: bool) -> str:
    known = (name for prefix, name in _ARCHITECTURES.items() if machine.startswith(prefix))
    architecture = next(known, machine or "unknown")
    if has_properties or ("/system/bin/linker" in linkers and "ld-linux" not in linkers):
        return f"android-{architecture}"
    if "ld-linux" not in linkers and "ld-musl" in linkers:
        return f"musl-{architecture}"
    # A 64-bit kernel may carry a 32-bit system.
    is_32_bit = "ld-linux-armhf" in linkers and "ld-linux-aarch64" not in linkers
    return f"linux-{'armv7' if is_32_bit else architecture}"
