"""Reserving the samples' cores for one block. Where that fails, the block goes on without."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Iterator, Sequence

from ..errors import FsrigError
from ..linux import cpusets, session, tuning

# Keys of a sample's proof: the CPUs that other processes were left with, or why they were not confined.
PROOF, NO_PROOF = "others_cpus", "no_cpuset"


class Reservation:
    """The runner's last `tuning.restore` ends it."""

    def __init__(self, cpus: Sequence[int], state_dir: Path) -> None:
        self._cpus, self._state_dir = set(cpus), state_dir
        self._spare: set[int] = set()
        self._reason = ""

    def before_sample(self) -> None:
        if not self._cpus or self._reason:
            return
        with self._or_go_without():
            if self._spare:
                cpusets.require_room(self._spare)
                return
            self._spare = cpusets.spare_cpus(self._cpus)
            cpusets.require_possible(self._spare, os.uname().release)
            cpusets.require_room(self._spare)
            # systemd enables the controller for as long as this scope lives.
            session.enter("fsrig-cores", "Slice s -.slice", "DelegateControllers as 1 cpuset")
            cpusets.confine_others(self._state_dir, self._spare)

    def proof(self) -> dict[str, object]:
        """Call it after a sample. It asks the scheduler about every other thread."""
        if self._spare:
            with self._or_go_without():
                seen: set[int] = set()
                for thread, allowed in cpusets.others():
                    if not allowed <= self._spare:
                        raise FsrigError(f"{cpusets.name_of(thread)} could still run on them.")
                    seen |= allowed
                return {PROOF: sorted(seen)}
        return {NO_PROOF: self._reason} if self._reason else {}

    @contextlib.contextmanager
    def _or_go_without(self) -> Iterator[None]:
        try:
            yield
        except (FsrigError, OSError) as error:
            self._spare, self._reason = set(), str(error)
            # What cannot be put back now stays in the journal, and the end of the block reports it.
            with contextlib.suppress(FsrigError):
                tuning.restore(self._state_dir, only=cpusets.files())
