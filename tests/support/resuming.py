"""Resuming a run as the playbook does, with samples that a test makes up in place of a host's."""

from unittest import mock
from uuid import uuid4

from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import planner
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import host_plan, opening, playbook_id
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import as_sample


def reopen(path, study, hosts, **variables):
    """`study` stands for what the study's file now loads as."""
    blank = dict.fromkeys(["study", "only", "rounds", "budget", "seed", "noise", "monitors"], "")
    blank |= {"cache_dir": "", "mirror": ""}
    asked = {**blank, "scale": "quick", "results": path.parent, "run": path.name, **variables}
    with mock.patch.object(opening, "load_study", return_value=study):
        return opening.open_run(asked, hosts)


def carry_on(run, name, measure=lambda sample: None, most=None, seconds=None):
    """One playbook's work on a host, or its first `most` blocks, each of `seconds`. Returns the blocks."""
    host, blocks = run.host(name), []
    if opening.is_finished(run, name):
        return blocks
    with mock.patch.object(playbook_id, "playbook", return_value=uuid4().hex):
        plan = host_plan.make_plan(run, host, host.environment)
    opening.claim(run)
    host.save_plan(plan)
    while len(blocks) != most and (block := planner.next_block(host.decide())):
        assert len(blocks) < plan["max_blocks"]
        host.save_block(block)
        taken = [as_sample(block, task, status="ok") for task in block.tasks]
        for sample in taken:
            measure(sample)
        host.add_samples(taken, {sample.id: [{"stdout": "again"}] for sample in taken})
        block.outcome = "done"
        if seconds:
            block.started = seconds * (len(host.blocks) - 1)
            block.ended = block.started + seconds
        host.save_block(block)
        blocks.append(block)
    host.save_plan(plan, finished=most is None)
    opening.unclaim(run.path)
    return blocks
