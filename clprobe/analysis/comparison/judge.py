"""The last step of every analysis, whether of one start or of several that were pooled."""

from clprobe.analysis.comparison.equal_rate import at_equal_rate
from clprobe.findings.advice import advise
from clprobe.result import Result


def judge(result: Result) -> Result:
    """From the cases alone, fills in their comparisons, the summary and the findings."""
    return advise(at_equal_rate(result))
