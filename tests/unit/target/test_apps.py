"""What Android says about an app, on transcripts written for these tests from AOSP's formats."""

import pytest

from clprobe.errors import ClprobeError, UsageError
from clprobe.record.app_agent import Signs, parse_signs
from clprobe.target.app import Crash, parse_crash, parse_refused_start
from clprobe.target.packages import Installed, Request, parse_installed, parse_name

PACKAGE = "com.example.app"
NOISE = "WARNING: linker: /vendor/lib64/libx.so: unused DT entry: type 0x6ffffffe\n"
RESOLVED = "priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=false\n"
USUAL = {
    "api": "33",
    "release": "13",
    "user": "10",
    "folder": f"/data/user/10/{PACKAGE}",
    "abi": "    primaryCpuAbi=arm64-v8a",
    "board-abi": "arm64-v8a",
    "activities": f"{RESOLVED}{PACKAGE}/.Main",
}


def installed(request=None, **changed):
    said = "".join(f"\n@@ {part}\n{text}\n" for part, text in (USUAL | changed).items())
    return parse_installed(request or Request("my phone", PACKAGE), NOISE + said)


def test_an_app_in_a_car_whose_linker_talks():
    assert installed(**{part: NOISE + text for part, text in USUAL.items()}) == Installed(
        10, 33, "android-arm64", f"/data/user/10/{PACKAGE}", f"{PACKAGE}/.Main"
    )


@pytest.mark.parametrize(
    ("dumped", "abi"),
    [
        ("primaryCpuAbi=armeabi-v7a", "android-armv7"),
        ("primaryCpuAbi=armeabi", "android-armv7"),
        ("primaryCpuAbi=null", "android-arm64"),
        ("    primaryCpuAbi=x86_64\n    primaryCpuAbi=arm64-v8a", "android-x86_64"),
    ],
)
def test_the_abi_is_the_app_s_own_or_else_the_board_s(dumped, abi):
    assert installed(abi=dumped).abi == abi


@pytest.mark.parametrize("own", [".Main", "com.example.ui.Main"])
def test_among_several_launchers_the_app_s_own_is_started(own):
    listed = (
        f"{RESOLVED}android/com.android.internal.app.ResolverActivity\n2 activities found:\n"
        f"  Activity #0:\n    {RESOLVED}    {PACKAGE}/leakcanary.internal.activity.LeakLauncher\n"
        f"  Activity #1:\n    {RESOLVED}    {PACKAGE}/{own}"
    )
    assert installed(activities=listed).component == f"{PACKAGE}/{own}"


def test_an_activity_can_be_named_and_from_android_11_none_is_needed():
    named = Request("S", *parse_name(f"{PACKAGE}/.Camera$Live"))
    assert installed(named).component == f"{PACKAGE}/.Camera$Live"
    assert installed(activities="No activity found").component is None


@pytest.mark.parametrize(
    "name", ["app.apk; reboot", "my app", "-p", "a..b", "a/b/c", "é.app", "a\n"]
)
def test_what_is_no_package_s_name_never_reaches_a_shell(name):
    with pytest.raises(UsageError, match="name of an installed package"):
        parse_name(name)


def refused(words):
    return {"folder": f"run-as: {words}", "packages": "package:android\npackage:com.example.apps"}


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"api": "sh: getprop: not found"}, "needs Android.*after `--`"),
        ({"api": "26", "release": "8.0.0"}, "Android 8.0.0, which is too old.*clprobe watch"),
        ({"user": "cmd: Can't find service: activity"}, "finish starting, or give --user"),
        (refused(f"unknown package: {PACKAGE}"), r"no app.*com.example.apps\?.*pm list packages"),
        (refused(f"package not debuggable: {PACKAGE}"), "not debuggable.*--serial 'my phone'"),
        (refused(f"package not an application: {PACKAGE}"), "system's own user ids.*With root"),
        (refused("couldn't stat /data/user/10: No such file"), "for user 10.*pm list users"),
        (refused("run-as is disabled from the kernel commandline"), "Android said: .*disabled"),
        ({"abi": "primaryCpuAbi=x86"}, "runs as x86, for which.*arm64-v8a"),
        ({"api": "29", "activities": "No activity found"}, "no launcher activity.*wrap.sh"),
    ],
)
def test_each_refusal_has_its_own_cause_and_next_step(changed, words):
    with pytest.raises(ClprobeError, match=words):
        installed(**changed)


@pytest.mark.parametrize(
    ("said", "refusal"),
    [
        ("", None),
        ("Warning: Activity not started, its current task has been brought to the front", None),
        ("Error type 3\nError: Activity class {a/a.B} does not exist.", "Activity class {a/a.B}"),
        ("Security exception: Permission Denial: not exported\n\njava.lang.Sec", "Permission"),
        (
            "\nException occurred while executing 'start':\n"
            "java.lang.SecurityException: Permission Denial: starting Intent\n\tat com.android",
            "Permission Denial",
        ),
    ],
)
def test_am_start_s_errors_are_told_from_its_words(said, refusal):
    found = parse_refused_start(f"Starting: Intent {{ cmp=a/.ErrorActivity }}\n{said}\n")
    assert found.startswith(refusal) if refusal else found is None


def test_a_crash_is_read_from_the_log():
    head = "--------- beginning of crash\n05-01 10:00:00.000  4321  4350 "
    native = "F libc    : Fatal signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0\n"
    lines = "FATAL EXCEPTION: main", "Process: a, PID: 4321", "java.lang.OutOfMemoryError: full"
    java = "".join(f"E AndroidRuntime: {line}\n" for line in lines)
    assert parse_crash(head + native) == Crash(139, "Fatal signal 11 (SIGSEGV)")
    assert parse_crash(head + java) == Crash(1, "java.lang.OutOfMemoryError: full")
    assert parse_crash("--------- beginning of crash\n") is None


def test_the_agent_s_signs():
    said = (
        f"{NOISE}capture 7-99.clcap\nsign 7 attached\nrunning 7\nsign 7 loaded vulkan\n"
        'sign 8 failed dlopen failed: "x" is 32-bit\nsign * \n'
    )
    words = {"attached": set(), "loaded": {"vulkan"}, "failed": {'dlopen failed: "x" is 32-bit'}}
    assert parse_signs(said) == Signs({7, 8}, {7}, ["7-99.clcap"], words)
