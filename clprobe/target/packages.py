"""What Android says about an installed app. One shell script asks it all."""

import difflib
import re
import shlex
from dataclasses import dataclass

from clprobe.errors import ClprobeError, UsageError

# Android's names for the ABIs that clprobe is built for.
ANDROID_ABIS = {
    "android-arm64": "arm64-v8a",
    "android-armv7": "armeabi-v7a",
    "android-x86_64": "x86_64",
}
_OLDEST_API = 27  # Android 8.1, which brought `am start --attach-agent`
STARTUP_AGENTS_API = 30  # Android 11, where each process loads its code_cache/startup_agents

_NAME = re.compile(r"([A-Za-z]\w*(?:\.\w+)*)(?:/([\w.$]+))?", re.ASCII)
# Where an app has several launcher activities, resolve-activity names Android's chooser instead.
_SCRIPT = """
part() {{ echo; echo "@@ $1"; }}
part api; getprop ro.build.version.sdk
part release; getprop ro.build.version.release
part user; user={user}; echo "$user"
part folder; run-as {package} --user "$user" sh -c pwd || {{ part packages; pm list packages; }}
part abi; dumpsys package {package} | grep primaryCpuAbi=
part board-abi; getprop ro.product.cpu.abi
part activities
for question in resolve-activity query-activities; do
    cmd package $question --brief --user "$user" \\
        -a android.intent.action.MAIN -c android.intent.category.LAUNCHER {package}
done
"""


@dataclass(frozen=True)
class Request:
    """The app that the user asked for, and where."""

    serial: str
    package: str
    activity: str | None = None
    user: int | None = None  # None for the one in the foreground

    @property
    def script(self) -> str:
        user = "$(am get-current-user)" if self.user is None else self.user
        return _SCRIPT.format(package=self.package, user=user)

    def adb(self, *words: str) -> str:
        return shlex.join(["adb", "-s", self.serial, *words])

    @property
    def watch(self) -> str:
        return shlex.join(["clprobe", "watch", self.package, "--serial", self.serial])


@dataclass(frozen=True)
class Installed:
    user: int
    api: int
    abi: str  # such as android-arm64
    folder: str  # the app's own data folder
    component: str | None  # PACKAGE/ACTIVITY, or None if the app has nothing to launch


def parse_name(name: str) -> tuple[str, str | None]:
    """The package, and the activity if one is named."""
    if not (found := _NAME.fullmatch(name)):
        raise UsageError(
            f"--app takes the name of an installed package, not {name!r}. Write it as "
            "com.example.app, or as com.example.app/.SomeActivity to say which activity to start."
        )
    return found[1], found[2]


def parse_installed(request: Request, output: str) -> Installed:
    """Raises an error with the next step if the app cannot be traced."""
    _, *pieces = re.split(r"^@@ (\S+)$", output, flags=re.MULTILINE)
    said = dict(zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))
    api, user, folder = (_last_line(said[name]) for name in ("api", "user", "folder"))
    if not api.isdecimal():
        raise UsageError(
            f"--app needs Android, which {request.serial} does not run. Give the program's "
            "command instead, after `--`."
        )
    if int(api) < _OLDEST_API:
        raise ClprobeError(
            f"{request.serial} runs Android {_last_line(said['release'])}, which is too old: an "
            "app can be traced from Android 8.1 on. Push a program that runs the same model and "
            f"trace that, or see the app's load by thread with `{request.watch}`."
        )
    if not user.isdecimal():
        raise ClprobeError(
            f"{request.serial} did not say which user is in the foreground. Let it finish "
            f"starting, or give --user. It said: {said['user']}"
        )
    if "packages" in said:
        raise _refusal(request, int(user), said["folder"], said["packages"])
    component = _component(request, said["activities"])
    if not component and int(api) < STARTUP_AGENTS_API:
        raise UsageError(
            f"{request.package} has no launcher activity, and before Android 11 clprobe can reach "
            f"only an activity that it starts. Name one, as in `--app {request.package}/.Main`, or "
            "use wrap.sh: see docs/android.md."
        )
    return Installed(
        user=int(user),
        api=int(api),
        abi=_abi(request, said["abi"], _last_line(said["board-abi"])),
        folder=folder,
        component=component,
    )


def _last_line(text: str) -> str:
    """Some vendors' linkers print warnings before every program's own output."""
    return text.rpartition("\n")[2]


def _refusal(request: Request, user: int, words: str, packages: str) -> ClprobeError:
    """From the words of run-as, which is how the shell acts as a debuggable app."""
    package = request.package
    if "unknown package" in words:
        installed = re.findall(r"^package:(\S+)", packages, re.MULTILINE)
        similar = [name for name in installed if package.lower() in name.lower()]
        similar = similar[:3] or difflib.get_close_matches(package, installed, cutoff=0.8)
        return UsageError(
            f"{request.serial} has no app {package}. "
            + (f"Did you mean {' or '.join(similar)}? " if similar else "")
            + f"Install it, or find its name with `{request.adb('shell', 'pm list packages')}`."
        )
    if "not debuggable" in words:
        return ClprobeError(
            f"{package} is not debuggable, so Android lets no tool into it. Install a debug "
            "build, or a release build with `isDebuggable = true`. As it is, "
            f"`{request.watch}` shows its load by thread."
        )
    if "not an application" in words:
        return ClprobeError(
            f"{package} runs under one of the system's own user ids, which the shell cannot act "
            "as. With root, preload the tracer through the wrap property: see docs/android.md."
        )
    if "couldn't stat" in words:
        users = request.adb("shell", "pm list users")
        return UsageError(
            f"{package} has no data for user {user}: that user does not exist, is locked, or has "
            f"not installed it. Give --user one of those in `{users}`."
        )
    return ClprobeError(
        f"Android would not let clprobe act as {package}. Install the app again, or see its load "
        f"by thread with `{request.watch}`. Android said: {words}"
    )


def _abi(request: Request, dumped: str, board_abi: str) -> str:
    """An app without native libraries of its own runs with the board's first ABI."""
    # An updated system app is listed twice, and the update comes first.
    found = re.search(r"primaryCpuAbi=(\S+)", dumped)
    name = found[1] if found and found[1] != "null" else board_abi
    for abi, android_name in ANDROID_ABIS.items():
        if android_name in (name, f"{name}-v7a"):  # plain armeabi too
            return abi
    raise ClprobeError(
        f"{request.package} runs as {name}, for which clprobe has no library. Install a build for "
        f"one of {', '.join(ANDROID_ABIS.values())}."
    )


def _component(request: Request, listed: str) -> str | None:
    package = request.package
    if request.activity:
        return f"{package}/{request.activity}"

    def kinship(activity: str) -> int:
        """Debug builds often carry some library's launcher too, such as LeakCanary's."""
        full_name = package + activity if activity.startswith(".") else activity
        return len({*full_name.split(".")} & {*package.split(".")})

    activities = re.findall(rf"^\s*{re.escape(package)}/(\S+)$", listed, re.MULTILINE)
    return f"{package}/{max(activities, key=kinship)}" if activities else None
