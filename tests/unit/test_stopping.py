import signal

import pytest

from clprobe.cli.common import stopping
from clprobe.cli.common.progress import progress_bar


def test_a_ctrl_c_that_was_swallowed_stops_the_next_step(monkeypatch):
    monkeypatch.setattr(stopping, "received", [])
    with progress_bar() as progress:
        progress("Measuring", 0.1)
        stopping.received.append(signal.SIGINT)
        progress("The capture is kept", None)
        with pytest.raises(KeyboardInterrupt):
            progress("Measuring", 0.2)
