"""clprobe's files inside an app: putting them there, reading the agent's signs, and removing them.

Android loads the agent into each process of the app that it starts. The agent reads the settings,
loads the tracer, and leaves a sign beside the captures. Its code is in native/tracer/attach/.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from clprobe.target.app import App
from clprobe.target.binaries import APP_AGENT, TRACER

# Once the settings have expired the agent loads nothing, and a running app's trace ends. They are
# renewed at each question, and must outlast the copying of a large capture between two.
_LEASE_SECONDS = 120
_HOME, _STARTUP_AGENTS = "code_cache/clprobe", "code_cache/startup_agents"

# All these run as the app. A later trace may have taken the app over, so a script touches the
# shared files only while the settings name its own folder of captures.
_WRITE_SETTINGS = """
{{ echo CLPROBE_EXPIRES=$(($(date +%s) + {lease})); grep -v ^CLPROBE_EXPIRES=; }} \\
    > {captures}/new && mv -f {captures}/new {home}/settings
"""
_OURS = "grep -qs {captures} {home}/settings"
_MOVE_TO_STARTUP_AGENTS = """
[ -d {agents} ] || {{ mkdir {agents} && : > {home}/made-a-folder; }}
mv -f {home}/{agent} {agents}/
"""
_REMOVE = """
rm -f {agents}/{agent} {home}/{agent}* {home}/{tracer}* {home}/settings
[ -f {home}/made-a-folder ] && rmdir {agents}
rm -f {home}/made-a-folder
"""
_LIST = """
cd {captures} || exit
for file in *.clcap; do [ -f $file ] && echo capture $file; done
for file in *.agent; do while read -r line; do echo sign ${{file%.*}} "$line"; done < $file; done
"""
# The shell sees every process, whatever the app's own rights are.
_ADD_RUNNING = """
while read -r kind pid rest; do
    echo "$kind $pid $rest"
    [ "$kind" = sign ] && grep -qs '^State:.[^Z]' /proc/$pid/status && echo running $pid
done
"""


@dataclass(frozen=True)
class Signs:
    """What the app's processes have left so far."""

    reached: set[int] = field(default_factory=set)  # the processes that the agent got into
    running: set[int] = field(default_factory=set)  # of those
    captures: list[str] = field(default_factory=list)
    # What the agent said, by its first word: failed, too-late or loaded.
    said: dict[str, set[str]] = field(default_factory=dict)


def parse_signs(output: str) -> Signs:
    signs = Signs()
    for line in output.splitlines():
        match line.split(maxsplit=3):
            case ["capture", name]:
                signs.captures.append(name)
            case ["running", pid] if pid.isdecimal():
                signs.running.add(int(pid))
            case ["sign", pid, word, *detail] if pid.isdecimal():
                signs.reached.add(int(pid))
                signs.said.setdefault(word, set()).update(detail)
    return signs


class AppAgent:
    def __init__(self, app: App) -> None:
        self._app, self._board = app, app.board
        self.captures = f"{_HOME}/capture-{secrets.token_hex(4)}"  # from the app's data folder

    def put_in_place(self, settings: Mapping[str, str]) -> str | None:
        """Returns what `am start --attach-agent` must be given, if this Android needs that."""
        app, board = self._app, self._board
        data = app.installed.folder
        tracer, agent = (board.install_for(app.installed.abi, name) for name in (TRACER, APP_AGENT))
        settings = {**settings, "CLPROBE_CAPTURE": f"{data}/{self.captures}"}
        lines = "".join(f"{name}={value}\n" for name, value in settings.items())

        board.on_hang_up(self._leaving())
        begin = self._script("mkdir -p {captures} &&" + _WRITE_SETTINGS)
        app.write(begin, source=board.put("settings", lines.encode()))
        app.copy_in(tracer, f"{_HOME}/{TRACER}")
        app.copy_in(agent, f"{_HOME}/{APP_AGENT}")
        if not app.has_startup_agents:
            return f"{data}/{_HOME}/{APP_AGENT}={data}"
        app.write(self._script(_MOVE_TO_STARTUP_AGENTS))
        return None

    def signs(self) -> Signs:
        """Asking also renews the settings."""
        renew = _OURS + " && cat {home}/settings |" + _WRITE_SETTINGS
        listing = self._app.as_app(self._script(renew + _LIST))
        return parse_signs(self._board.shell(f"{listing} 2> /dev/null |{_ADD_RUNNING}"))

    def stop_the_app(self) -> None:
        """The agent goes first, or a process that Android restarts would be traced again."""
        self._board.shell(self._leaving())

    def remove_captures(self) -> None:
        self._board.shell(self._app.as_app(self._script("rm -rf {captures}; rmdir {home}")))
        self._board.on_hang_up("")

    def _leaving(self) -> str:
        """A script that ends the trace on the board. It leaves nothing but captures."""
        remove = self._app.as_app(self._script(_OURS + " || exit 1" + _REMOVE))
        tidy = self._script("rm -f {captures}/*.agent {captures}/new; rmdir {captures} {home}")
        return f"{remove} && {self._app.stop_script}\n{self._app.as_app(tidy)}"

    def _script(self, template: str) -> str:
        return template.format(
            home=_HOME,
            agents=_STARTUP_AGENTS,
            captures=self.captures,
            agent=APP_AGENT,
            tracer=TRACER,
            lease=_LEASE_SECONDS,
        )
