"""The earlier names of inferences.py."""

from clprobe.analysis.attribution import inferences
from clprobe.analysis.attribution.inferences import loop_rows as loop_rows
from clprobe.analysis.attribution.inferences import round_trips as round_trips

Runs = inferences.Inferences
measure_runs = inferences.measure_inferences
