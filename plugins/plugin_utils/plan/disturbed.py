"""Which disturbed samples are retaken. The choice ignores their values, so it cannot bias a verdict."""

from collections import Counter
from collections.abc import Sequence

from ...module_utils.linux.neighbours import FLAG
from ..records.model import Block, PointKey, Sample

# After this many disturbed samples in a row the host is always busy, and retakes would not help.
MAX_IN_A_ROW = 10


def to_retake(blocks: Sequence[Block], samples: Sequence[Sample]) -> set[PointKey]:
    """The latest block's disturbed points that were taken once. They are retaken in the same round."""
    slot = blocks[-1].slot
    attempts = {block.id for block in blocks if block.slot == slot and block.outcome == "done"}
    own = [sample for sample in samples if sample.block in attempts]
    before = [it for it in samples if it.status == "ok" and it.block not in attempts][-MAX_IN_A_ROW:]
    if sum(FLAG in sample.flags for sample in before) == MAX_IN_A_ROW:
        return set()
    times = Counter(sample.key for sample in own)
    return {it.key for it in own if it.status == "ok" and FLAG in it.flags and times[it.key] == 1}
