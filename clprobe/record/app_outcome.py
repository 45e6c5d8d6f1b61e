"""What to tell the user about one start of an app, where that differs from a program's."""

from dataclasses import replace

from clprobe.errors import ClprobeError, IncompleteError
from clprobe.record.app_agent import Signs
from clprobe.result import Result
from clprobe.target.app import App, Crash
from clprobe.words import listed

_OTHER_BACKENDS = {"opengl": "OpenGL", "vulkan": "Vulkan"}
_DECLARED_LIBRARIES_API = 31  # from Android 12, an app must declare each vendor library it loads
_USE_WRAP = "Trace it through wrap.sh instead: `clprobe library --wrap-sh`, and docs/android.md."


def never_attached(app: App, signs: Signs) -> ClprobeError:
    if failures := signs.said.get("failed"):
        return ClprobeError(
            f"clprobe's agent got into {app.package}, but could not load the tracer there: "
            f"{min(failures)}\n{_USE_WRAP}"
        )
    log = app.request.adb("logcat", "-d", "-e", "[Aa]gent")
    return ClprobeError(
        f"{app.package} was started, but clprobe's agent never attached to it. Unlock the screen, "
        f"and check that the app opens; `{log}` shows what Android said. A platform or system app "
        f"may be forbidden to load code from its own folder. {_USE_WRAP}"
    )


def conclude(result: Result, app: App, signs: Signs, crash: Crash | None) -> Result:
    """Raises an error, which carries the result, if there are no true figures to be had."""
    if not signs.reached:  # only a signal ends a start so early
        raise KeyboardInterrupt
    has_frames = any(case.frames for case in result.cases)
    # Without frames, nothing shows that the app had finished its work when it was ended.
    result = replace(result, complete=result.complete and has_frames and not crash)
    if crash:
        note = f"The app crashed: {crash.words}."
        result = replace(result, exit_code=crash.code, notes=[*result.notes, note])
    if late := signs.said.get("too-late"):
        cause = (
            f"clprobe's agent came too late for {listed(sorted(late))}, and cannot see the OpenCL "
            f"calls made there. {_USE_WRAP}"
        )
        result = replace(result, notes=[*result.notes, cause])
        if not has_frames:
            raise IncompleteError(cause, result)
    if not signs.captures and not crash:
        summary, advice = f"{app.package} never called OpenCL.", _why_no_calls(app, signs)
        findings = [replace(each, text=advice, command=None) for each in result.findings]
        result = replace(result, summary=summary, findings=findings)
        raise IncompleteError(f"{summary} {advice}", result)
    return result


def _why_no_calls(app: App, signs: Signs) -> str:
    loaded = signs.said.get("loaded", set())
    advice = ["Use the app so that it runs its model, and check that it asks for OpenCL."]
    if others := [name for word, name in _OTHER_BACKENDS.items() if word in loaded]:
        advice.append(
            f"It has loaded {listed(others)}, so its framework may have fallen back to "
            f"{' or '.join(others)}; its log may say so."
        )
    if "opencl" not in loaded and app.installed.api >= _DECLARED_LIBRARIES_API:
        advice.append(
            "It never loaded OpenCL. From Android 12, its manifest needs <uses-native-library "
            'android:name="libOpenCL.so" android:required="false"/> for that.'
        )
    if not app.has_startup_agents:
        advice.append(
            "Before Android 11, only the process of the started activity is traced. If another "
            "runs the model, use wrap.sh: see docs/android.md."
        )
    return " ".join(advice)
