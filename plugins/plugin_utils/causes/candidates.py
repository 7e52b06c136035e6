"""The measured differences that may explain why one side is slower. See docs/explanation/method.md."""

import math
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..verdicts.wording import amount, number
from . import layers, profiles
from .per_operation import PerOperation

# A difference counts if it reaches FACTOR, shows in CONSISTENT of the rounds, and explains SHARE of the gap.
FACTOR, CONSISTENT, SHARE = 1.25, 0.9, 0.2
_EACH_ROUND = 1.1
MOST_CAUSES = 3
# A count that is zero on one side is taken to differ by this factor.
_WIDEST = 100
_SECONDS_A_FAULT = 20e-6
_FRAGMENTED = 2
# For requests this rare, their time says more than their count.
_RARE = 0.001
# The most kernel time, and the most waiting, that a second of the device's time can cause.
_ISSUING, _WAKING = 2, 3


@dataclass(frozen=True)
class Cause:
    kind: str
    seconds: float  # how much of the extra time per unit of work it can explain
    sentence: str


class Attribution:
    """Each pair is one round's slower and faster sample. Sentences speak of the slower as "it"."""

    def __init__(self, pairs: Sequence[tuple[PerOperation, PerOperation]]) -> None:
        self._pairs = pairs
        self._unit = pairs[0][0].unit
        self._device, self._system = self._extra("busy_time"), self._extra("kernel_time")
        self._busy = self._device + self._system + self._extra("user_time") + self._extra("server_time")
        self._waiting = max(0, self._extra("seconds") - self._busy)

    def causes(self) -> list[Cause]:
        """The largest first. In a tie, the cause that may have led to the other comes first."""
        gap = self._extra("seconds")
        traffic, paging = list(self._of_traffic()), list(self._of_paging())
        others = list(self._of_others(self._waiting))
        found = [*others, *traffic, *paging]
        # Device, kernel and waiting time are credited only with what the counters leave unexplained.
        system = self._system - self._issuing * bool(traffic) - max((it.seconds for it in paging), default=0)
        waking = self._waking * bool(traffic or (not others and self._excess("busy_time")))
        waiting = 0 if others else self._waiting - waking
        found += self._of_time(0 if traffic else self._device + waking, system, waiting)
        # Several CPUs, and a device beside them, can be busy in the same second.
        whole = max(gap, self._busy)
        kept = [cause for cause in found if gap > 0 and cause.seconds >= SHARE * whole]
        return sorted(kept, key=lambda cause: -cause.seconds)[:MOST_CAUSES]

    @property
    def _issuing(self) -> float:
        """The kernel CPU time that issuing the extra requests can explain."""
        return min(self._system, _ISSUING * self._device)

    @property
    def _waking(self) -> float:
        """The waiting that the device's extra time can explain: a thread that slept must be rescheduled."""
        return min(self._waiting, _WAKING * self._device)

    def _matters(self, time: str) -> bool:
        """Whether a kind of request took long enough to be a cause. A few stray ones can differ 100-fold."""
        return (1 + _ISSUING + _WAKING) * self._medians(time)[0] >= SHARE * self._extra("seconds")

    def _values(self, count: str) -> list[tuple[float, float]]:
        """Empty unless every sample has the count."""
        if any(count not in side.counts for pair in self._pairs for side in pair):
            return []
        return [(slow.counts[count], fast.counts[count]) for slow, fast in self._pairs]

    def _medians(self, count: str) -> tuple[float, float]:
        slow, fast = zip(*self._values(count) or [(0, 0)], strict=True)
        return statistics.median(slow), statistics.median(fast)

    def _extra(self, count: str) -> float:
        return max(0, statistics.median([slow - fast for slow, fast in self._values(count)] or [0]))

    def _excess(self, count: str, sign: int = 1, factor: float = FACTOR) -> float:
        """The log of the factor by which the slower side has more, or with -1 less. 0 unless consistent."""
        values = [pair[::sign] for pair in self._values(count)]
        more, less = self._medians(count)[::sign]
        if (
            sum(one > _EACH_ROUND * other for one, other in values) < CONSISTENT * len(self._pairs)
            or more < factor * less
        ):
            return 0.0
        return math.log(min(more / less if less else _WIDEST, _WIDEST))

    def _both(self, count: str, unit: str = "", noun: str = "") -> str:
        """Such as: 2 flushes per operation, against 1."""
        slow, fast = (amount(it, unit) if unit else number(it) for it in self._medians(count))
        noun = re.sub(r"(?<=h)es$|s$", "", noun) if slow == "1" else noun
        return f"{slow}{noun} {self._unit}, against {fast}"

    def _sizes(self, count: str) -> tuple[str, str]:
        slow, fast = self._medians(count)
        return amount(slow, "B"), amount(fast, "B")

    def _by_layers(self, *kinds: str) -> str:
        """A sentence on the layers that added such I/O on the slower side, and less of it on the other."""
        slow, fast = (layers.added([[it.sample for it in side]]) for side in zip(*self._pairs, strict=True))
        other = {(it.layer, it.kind): it.high for it in fast}
        more = (it for it in slow if it.is_more and it.low > _EACH_ROUND * other.get((it.layer, it.kind), 0))
        said = layers.sentence(it for it in more if it.kind in kinds)
        return said and f" In its stack, {said}"

    def _of_traffic(self) -> Iterator[Cause]:
        reading, writing = self._extra("read_time"), self._extra("write_time") + self._extra("flush_time")
        reach = (self._device + self._issuing + self._waking) / (reading + writing or math.inf)
        found = _shared(reach * reading, self._of_reads()) if self._matters("read_time") else []
        if self._matters("write_time") or self._matters("flush_time"):
            found += _shared(reach * writing, self._of_writes())
        if self._excess("reclaimed"):
            # Reclaim that causes the I/O is ranked above it. Otherwise reclaim is only an effect of the I/O.
            is_limited = self._excess("memory_limit", -1)
            led = [it for it in found if is_limited or (it.kind == "reads" and self._excess("refaulted"))]
            seconds = self._extra("memory_stall") + sum(it.seconds for it in led)
            limit = f", under a memory limit of {self._sizes('memory_limit')[0]}" if is_limited else ""
            yield Cause("reclaim", seconds, f"The kernel reclaimed {self._both('reclaimed', 'B')}{limit}.")
        yield from found

    def _of_reads(self) -> Iterator[Cause]:
        more = self._excess("read_bytes")
        read = self._both("read_bytes", "B", " from the device")
        yield Cause("reads", more, f"It read {read}.{self._by_layers(layers.READS)}")
        smaller, requests = max(0, self._excess("reads") - more), self._both("reads", noun=" read requests")
        if self._excess("fragment_size", -1, _FRAGMENTED):
            sizes = ", against ".join(self._sizes("fragment_size"))
            yield Cause("fragments", smaller, f"Its files were in fragments of {sizes}. It made {requests}.")
        else:
            yield Cause("read-requests", smaller, f"The device got {requests}.")

    def _of_writes(self) -> Iterator[Cause]:
        more, flushes = self._excess("written_bytes"), self._excess("flushes") * self._matters("flush_time")
        if self._medians("flushes")[0] < _RARE:
            yield Cause("flushes", flushes, f"Cache flushes took {self._both('flush_time', 's')}.")
        else:
            yield Cause("flushes", flushes, f"The device got {self._both('flushes', noun=' cache flushes')}.")
        times = ", against ".join(map(number, self._medians("amplification")))
        times = f" Its write amplification was {times}." if all(self._medians("amplification")) else ""
        times += self._by_layers(layers.WRITES, layers.COPIES)
        yield Cause("writes", more, f"It wrote {self._both('written_bytes', 'B', ' to the device')}.{times}")
        # A flush is also counted as a write request.
        smaller = max(0, self._excess("writes") - max(more, flushes))
        yield Cause(
            "write-requests", smaller, f"The device got {self._both('writes', noun=' write requests')}."
        )

    def _of_paging(self) -> Iterator[Cause]:
        pages = "It was mapped with pages of {}, against {}".format(*self._sizes("page_size"))
        if self._excess("page_size", -1):
            yield Cause("page-size", self._system + self._extra("user_time"), f"{pages}.")
        elif self._excess("page_size") and self._excess("kernel_time"):
            yield Cause("page-size", self._system, f"{pages}, and the kernel always syncs a whole page.")
        if self._excess("own_faults"):
            seconds = min(self._system, self._extra("own_faults") * _SECONDS_A_FAULT)
            yield Cause("faults", seconds, f"It took {self._both('own_faults', noun=' page faults')}.")

    def _of_others(self, waiting: float) -> Iterator[Cause]:
        """Other processes. Their use of the CPUs can explain only waiting time."""
        taken = [[side.sample.proof.get("others", {}) for side in pair] for pair in self._pairs]
        for keys, most in ((("cpu", "steal"), waiting), (("device",), self._device)):
            shares = [[min(sum(it.get(key, 0) for key in keys), 0.99) for it in pair] for pair in taken]
            if sum(slow > FACTOR * fast for slow, fast in shares) >= CONSISTENT * len(shares):
                slow, fast = map(statistics.median, zip(*shares, strict=True))
                who = statistics.mode(it.get(f"{keys[0]}_by", "the hypervisor") for it, _ in taken)
                seconds = min(most, self._medians("seconds")[0] * (slow - fast) / (1 - fast))
                what = "CPU time" if "cpu" in keys else "device's traffic"
                said = f"Other processes (mainly {who}) had {slow:.0%} of its {what}, against {fast:.0%}."
                yield Cause("others", seconds, said)

    def _of_time(self, device: float, system: float, waiting: float) -> Iterator[Cause]:
        user = self._extra("user_time")
        if self._excess("kernel_time"):
            slow, fast = ([side.sample for side in sides] for sides in zip(*self._pairs, strict=True))
            where = ""
            if 2 * self._extra("kernel_thread_time") > self._system:
                where = "; most of the difference was in kernel threads"
            if hotter := profiles.hotter(slow, fast):
                own, other = hotter.shares(1)
                where += f"; {hotter.symbol} had {own}% of its profile, against {other}%"
            yield Cause(
                "kernel", system, f"The kernel took {self._both('kernel_time', 's', ' of CPU time')}{where}."
            )
        if self._excess("user_time") and not self._excess("page_size", -1):
            yield Cause("user", user, f"The tool itself took {self._both('user_time', 's', ' of CPU time')}.")
        if self._excess("server_time"):
            taken = self._both("server_time", "s", " of CPU time")
            yield Cause("server", self._extra("server_time"), f"The stack's own server took {taken}.")
        if self._excess("busy_time"):
            yield Cause("device", device, f"The device was busy for {self._both('busy_time', 's')}.")
        if self._excess("switches"):
            switches = self._both("switches", noun=" context switches")
            yield Cause("waiting", waiting, f"It waited longer than the device's time explains: {switches}.")


def _shared(seconds: float, weights: Iterator[Cause]) -> list[Cause]:
    """Divide the time among counters that rose together, in proportion to each one's rise."""
    found = [it for it in weights if it.seconds]
    total = sum(it.seconds for it in found)
    return [Cause(it.kind, seconds * it.seconds / total, it.sentence) for it in found if seconds]
