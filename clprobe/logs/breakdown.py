"""A table's time by type of operator: the sums that findings and the printed tables share."""

from dataclasses import dataclass
from functools import cached_property

from clprobe.logs.table import Activity, Group, LogOp, LogTable, Times, by_type
from clprobe.logs.words import percent

# A type with less of the time than this cannot change a finding.
_NEGLIGIBLE = 0.001
# Start-up shows as one call, of at least this many, that takes this much of their time.
_FEWEST_CALLS = 5
_ONE_CALL_SHARE = 0.8


@dataclass(frozen=True)
class Breakdown:
    table: LogTable

    def cost(self, row: LogOp | Group) -> float:
        """The time that a row is ranked by: the device's, where it stands beside the host's."""
        return row.gpu_ms or 0.0 if self.table.times is Times.ENQUEUE_AND_DEVICE else row.total_ms

    @property
    def on_device(self) -> bool:
        return self.table.times in (Times.DEVICE, Times.ENQUEUE_AND_DEVICE)

    @property
    def ranks_work(self) -> bool:
        """Whether a row with more time stands for more work."""
        return (self.on_device or self.table.times is Times.WORK) and not self.table.tick_ms

    @cached_property
    def groups(self) -> list[Group]:
        """The costliest first."""
        return sorted(by_type(self.table.ops), key=self.cost, reverse=True)

    @cached_property
    def read_ms(self) -> float:
        return sum(map(self.cost, self.groups))

    @cached_property
    def known_whole_ms(self) -> float | None:
        """The time of all rows or else of the frame, so that missing rows do not swell the rest."""
        if self.table.times is Times.ENQUEUE_AND_DEVICE:
            return self.table.stated_gpu_ms
        return self.table.all_rows_ms or self.table.frame_ms

    @property
    def whole_ms(self) -> float:
        return self.known_whole_ms or self.read_ms

    @property
    def whole(self) -> str:
        """What shares are shares of, in words."""
        if not self.known_whole_ms:
            return "the rows read"
        return "the device's time" if self.on_device else "the time"

    def share(self, *rows: LogOp | Group) -> str:
        return percent(sum(map(self.cost, rows)), self.whole_ms)

    def doing(self, *activities: Activity, above: float = _NEGLIGIBLE) -> list[Group]:
        """The types with these activities that each take this share, the costliest first."""
        least = above * self.whole_ms
        heavy = (group for group in self.groups if self.cost(group) >= least > 0)
        return [group for group in heavy if self.activity(group) in activities]

    def activity(self, row: LogOp | Group) -> Activity:
        types = self.table.format.activities.items()
        declared = next((its for its, names in types if names.fullmatch(row.type)), None)
        if declared is not Activity.WAITING and is_one_slow_call(row):
            return Activity.START_UP
        return declared or Activity.COMPUTING


def is_one_slow_call(row: LogOp | Group) -> bool:
    longest, total = row.max_ms or 0.0, row.total_ms
    return row.calls >= _FEWEST_CALLS and 0 < _ONE_CALL_SHARE * total <= longest <= total
