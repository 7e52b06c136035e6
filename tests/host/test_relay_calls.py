"""The relay as a host runs it, with calls that the network has repeated or delayed."""

import base64
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

RELAY = (Path(__file__).resolve().parents[2] / "plugins/modules/relay.py").read_text()
PLUGINS = "ansible_collections/fsrig/testbed/plugins"
COUNTING = """
import time
def work(log):
    with open(log, "a") as stream:
        stream.write("ran ")
    time.sleep(0.3)
    return {"runs": open(log).read().count("ran")}
"""


@pytest.fixture
def send(tmp_path):
    (tmp_path / "hold.json").write_text(json.dumps({"playbook": "mine"}))
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("ansible_collections/__init__.py", "")
        archive.writestr(f"{PLUGINS}/modules/count.py", COUNTING)
        archive.writestr(f"{PLUGINS}/module_utils/entry.py", "def outcome(work, given): return work(**given)")
    usual = {"module": "count", "arguments": {"log": str(tmp_path / "log")}, "state_dir": str(tmp_path)}
    usual.update(playbook="mine", version="1", code=base64.b64encode(code.getvalue()).decode())

    def start(**request):
        text = json.dumps({**usual, "_ansible_no_log": True, **request})
        script = RELAY.replace("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", text)
        return subprocess.Popen([sys.executable, "-S", "-c", script], stdout=subprocess.PIPE)

    return start


def answer(process):
    return json.loads(process.communicate()[0])


def test_a_call_that_is_sent_again_gets_the_first_answer(send):
    assert [answer(each) for each in (send(call=1), send(call=1))] == [{"runs": 1}] * 2
    assert answer(send(call=1)) == {"runs": 1}
    assert answer(send(call=2)) == {"runs": 2}


def test_a_call_that_arrives_late_or_in_another_boot_is_not_run(send):
    assert answer(send(call=2)) == {"runs": 1}
    assert answer(send(call=1)) == {"relay": "declined"}
    assert answer(send(call=3, boot_id="another")) == {"relay": "rebooted"}
    assert answer(send(call=4)) == {"runs": 2}
