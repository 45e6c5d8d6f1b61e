"""The signals that stop a command. Each becomes a KeyboardInterrupt, and keeps what is finished."""

import signal

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")  # Windows has no SIGHUP

received: list[int] = []


def at_signals() -> None:
    received.clear()
    for name in _NAMES:
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # nohup is to be obeyed
            signal.signal(number, _stop)


def if_asked() -> None:
    """Before more work. The first exception may have been raised in code that swallowed it."""
    if received:
        raise KeyboardInterrupt


def _stop(number: int, frame: object) -> None:
    # A closing terminal sends its signal twice, and the second would land in the saving.
    is_echo = number in received and number != signal.SIGINT
    received.append(number)
    if not is_echo:
        raise KeyboardInterrupt
