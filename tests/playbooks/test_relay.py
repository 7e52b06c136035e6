"""The code that a locked host keeps, through real playbooks."""

import json
import re
import subprocess

import pytest

from tests.support.native import LOOP, Lab

pytestmark = pytest.mark.root
HOLD, RELEASE = (
    {"import_role": {"name": "fsrig.testbed.fsrig", "tasks_from": name}} for name in ("hold", "release")
)
CODE = "{{ fsrig_state_dir }}/code"
KEPT = f"{CODE}/ansible_collections/fsrig/testbed/plugins"
SPOIL = f"echo 'def work(*_): 1 / 0' > {KEPT}/modules/storage.py"


def storage(**keywords):
    return {"fsrig.testbed.storage": {"targets": [], "state_dir": "{{ fsrig_state_dir }}"}, **keywords}


def play(lab, *tasks, check=True):
    """The output, and the modules of fsrig's that Ansible sent."""
    path = lab.write("play.yml", json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    said = lab.playbook(path, "-vvv", check=check).stdout
    return said, re.findall(r"Using module file \S*/testbed/plugins/modules/(\w+)\.py", said)


@pytest.mark.parametrize("pipelining", [True, False])
def test_code_is_sent_once_and_only_while_the_host_is_held(pipelining):
    with Lab(ansible_pipelining=pipelining) as lab:
        lab.write("json.py", "raise SystemExit('imported from the current folder')")
        _, sent = play(lab, HOLD, storage(), storage(), storage(check_mode=True), RELEASE, storage())
        assert sent == ["host_state", "relay", "relay", "relay", "storage", "relay", "storage"]
        assert not (lab.state() / "code").exists()


def test_a_provisioned_host_keeps_the_code_until_it_is_torn_down():
    with Lab() as lab:
        lab.playbook("provision")
        assert play(lab, HOLD, storage(), RELEASE)[1] == ["host_state", "relay", "relay"]
        lab.playbook("teardown")
        assert not (lab.state() / "code").exists()


def test_code_that_has_lost_a_file_is_sent_again():
    with Lab() as lab:
        loss = {"shell": f"rm {KEPT}/module_utils/errors.py"}
        _, sent = play(lab, HOLD, storage(), loss, storage(), storage(), storage())
        assert sent == ["host_state", *["relay"] * 3, "storage", *["relay"] * 3]


def test_no_room_for_the_code_only_costs_the_saving():
    with Lab() as lab:
        lab.state().mkdir(mode=0o700)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k,mode=700", "small", lab.state()], check=True)
        assert play(lab, HOLD, storage())[1] == ["host_state", "relay", "relay", "storage"]
        assert not (lab.state() / "code").exists()


def test_code_that_may_not_be_as_it_was_sent_is_never_run():
    with Lab() as lab:
        said, sent = play(
            lab,
            *(HOLD, storage()),
            *({"shell": f"{SPOIL}; chmod 777 {CODE}"}, storage()),
            *({"shell": f"{SPOIL}; cd {CODE}; f=$(echo *.*); mv $f other-boot.${{f#*.}}"}, storage()),
            *({"shell": f"{SPOIL}; cd {CODE}; f=$(echo *.*); mv $f ${{f%.*}}.other-version"}, storage()),
            *({"shell": f"{SPOIL}; rm {CODE}/../hold.json"}, storage()),
            *(HOLD, storage()),
            check=False,
        )
        assert sent == ["host_state", *["relay"] * 9, "storage", "host_state", "relay"]
        # The last one shows that the spoilt code would have been noticed.
        assert "failed=1" in said and "ZeroDivisionError" in said


def test_a_task_means_the_same_through_the_relay():
    text = '""" \\" \\ é \' <<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>'
    with Lab(ansible_syslog_facility="LOG_LOCAL0") as lab:
        wrong = [
            {"fsrig.testbed.storage": {"state": it, "state_dir": "/"}, "ignore_errors": True}
            for it in (text, "syslog.LOG_USER")
        ]
        kept = [task | {"register": f"r{number}"} for number, task in enumerate([*wrong, *wrong])]
        told = {"copy": {"content": "{{ [r0.msg, r1.msg, r2.msg, r3.msg] | to_json }}", "dest": "told.json"}}
        play(lab, *kept[:2], HOLD, *kept[2:], storage(**{"async": 60, "poll": 1}), told, RELEASE)
        messages = json.loads((lab.home / "told.json").read_text())
        assert messages[:2] == messages[2:] and messages[0].endswith(text)


def test_a_path_is_expanded_by_the_host_and_a_typed_no_is_false():
    with Lab() as lab:
        loop = {"fsrig.testbed.storage": {"targets": [LOOP], "state_dir": "$PLACE/state0"}, "register": "up"}
        folders = {"state_dir": "{{ fsrig_state_dir }}", "mount_root": "{{ fsrig_mount_root }}"}
        made = {"fsrig.testbed.filesystem": {"devices": "{{ up.devices }}", "recipe": "ext4", "fresh": "no"}}
        made["fsrig.testbed.filesystem"] |= folders
        at_home = {"environment": {"PLACE": str(lab.home)}}
        _, sent = play(lab, HOLD, loop | at_home, made, made | {"register": "r", "failed_when": "r.changed"})
        assert sent == ["host_state", "storage", *["relay"] * 3]
        assert (lab.state() / "targets").exists()
