"""The script of a sample that has really run."""

from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Block, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.shell import script
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant


def script_of(mounted, record):
    variant = Variant(filesystem="stack")
    parts = {key: record[key] for key in ("commands", "steps", "files")}
    sample = Sample("s", "b", "t", 1, 1, variant, "w", {}, "ok", **parts)
    return script(Block("b", "b", "t", 1, 1, variant, [], mounted=mounted), sample)
