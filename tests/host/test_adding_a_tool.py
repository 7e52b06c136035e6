"""The adapter that the manual shows really works."""

import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import tools

PAGE = Path(__file__).resolve().parents[2] / "docs/how-to/extending.md"


@pytest.mark.root
def test_the_example_takes_a_sample(rig, monkeypatch):
    module = {"__name__": f"{tools.__name__}.touch", "__package__": tools.__name__}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], module)
    monkeypatch.setitem(tools.TOOLS, "touch", module["Touch"])
    sample = rig.sample("touch", {"files": 10})
    assert sample["status"] == "ok", sample["reason"]
    assert sample["metrics"]["rate"] > 0
