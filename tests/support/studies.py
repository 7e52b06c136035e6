"""Studies from text, and their plans carried out on paper."""

import textwrap
from pathlib import Path

from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.interim import decide
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.planner import make_plan, next_block
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.schedule import Schedule
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.decisions import settling_rounds
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.looks import Looks
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.full_length import usable
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge_run

from tests.support import synthetic

EXAMPLE = Path(__file__).resolve().parents[1] / "data" / "studies" / "small-writes.yml"


def load(folder, text, **options):
    path = folder / "study.yml"
    path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return load_study(path, **options)


def changed(*pairs):
    """The example's text, with the first of each pair replaced by the second."""
    text = EXAMPLE.read_text()
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def target(cores=2, size=2**31, backing="disk"):
    return synthetic.target(cores, "loop", backing=backing, size=size)


class PaperRun:
    """A run whose samples take as long, and give the values, that a test says."""

    def __init__(self, study, targets=None, **asked):
        self.study = study
        known = {
            "scale": "quick",
            "seed": 1,
            "rounds": study.rounds or 6,
            "created": "1970-01-01T00:00:00+0000",
        }
        self.request = Request(id="id", name="run", study=study.name, hosts=["host"], **known | asked)
        self.environment = synthetic.environment(targets or {"scratch": target()}, memory=2**33)
        self.plan = make_plan(study, self.request, self.environment)
        self.blocks, self.samples, self.decisions = [], [], []
        self.now = 5.0
        self.setup = 3.0
        self.seconds = lambda block, task: (task.estimate or 1) + 0.2
        self.value = lambda block, task: 100.0

    @property
    def schedule(self):
        schedule = Schedule(self.study, self.request, self.plan, self.blocks, self.samples, self.decisions)
        self.decisions += decide(schedule)
        return schedule

    def step(self, outcome="done", stop_after=None, status=lambda task: "ok"):
        """Carry out the next block, and return it."""
        if not (block := next_block(self.schedule)):
            return None
        block.started = self.now
        self.now += self.setup
        for task in block.tasks[:stop_after]:
            place = (task.id, block.id, block.target, block.round, block.attempt, block.variant)
            sample = Sample(
                *place, task.workload, task.point, status(task), seconds=self.seconds(block, task)
            )
            sample.metrics = dict.fromkeys(
                self.study.workloads[task.workload].metrics, self.value(block, task)
            )
            self.samples.append(sample)
            self.now += sample.seconds
        block.outcome, block.ended = outcome, outcome and self.now
        self.blocks.append(block)
        return block

    def verdict(self, claim, cores=2):
        """As the report of the finished run gives it."""
        looks, settled_at = Looks(self.plan["looks"], True), settling_rounds(self.decisions, "scratch", claim)
        samples = usable(self.plan, self.decisions, self.samples)
        return judge_run(self.study, self.study.claims[claim], samples, cores, looks, settled_at)

    def finish(self):
        while self.step():
            assert len(self.blocks) <= self.plan["max_blocks"]
        return self
