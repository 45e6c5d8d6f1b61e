"""Telling a call's wait for the device from its own work.

The tracer books a whole call to its function's phase. But a blocking read is a wait and a copy,
a launch waits when the driver's queue is full, and some drivers wait in a release or in a read that
should not block. A call's own work is what it takes when it has nothing to wait for. This package
finds that in the capture, and books the rest to the wait.
"""

from clprobe.analysis.attribution.waits.in_calls import rebook_calls
from clprobe.analysis.attribution.waits.in_launches import rebook_launches
from clprobe.analysis.attribution.waits.ledger import Ledger
from clprobe.formats.capture.read import Capture


def with_waits_apart(capture: Capture) -> Capture:
    """The capture as if the tracer had known which part of each call was a wait."""
    if not len(capture.spans) or not (len(capture.calls) or capture.launch_costs):
        return capture
    ledger = Ledger(capture)
    rebook_launches(ledger)
    rebook_calls(ledger)
    return ledger.rebooked()
