"""Which samples are retaken because of other processes. No value is looked at, so no verdict is biased."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...module_utils.linux.neighbours import FLAG
from ...module_utils.runner.cores import PROOF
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


def has_gone_without_cpuset(samples: Sequence[Sample]) -> bool:
    """After one sample without a cpuset, a host takes all without, so at most one round has both kinds."""
    return any(it.status == "ok" and PROOF not in it.proof for it in samples)


def favoured_by_cpuset(samples: Sequence[Sample], group_of: Mapping[str, str]) -> list[Sample]:
    """The samples that had a cpuset, where another of their workload in the same round had none."""
    done = [it for it in samples if it.status == "ok"]
    without = {(group_of[it.target], it.round, it.workload) for it in done if PROOF not in it.proof}
    return [
        it for it in done if PROOF in it.proof and (group_of[it.target], it.round, it.workload) in without
    ]
