"""Making something happen at a chosen moment of a measurement that runs in this process."""

import signal


def when(words, action):
    """A function to give as `progress`. It does `action` once, and keeps what it `heard`."""

    def progress(what, done):
        is_first = words in what and not any(words in earlier for earlier in progress.heard)
        progress.heard.append(what)
        if is_first:
            action()

    progress.heard = []
    return progress


def ctrl_c():
    signal.raise_signal(signal.SIGINT)
