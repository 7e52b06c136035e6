from __future__ import annotations

DOCUMENTATION = """
module: kernel
short_description: Boot a kernel or a command line for one boot only
description: Never reboots. Where a reboot is needed, it returns the reason.
author: The fsrig developers (!UNKNOWN)
options:
  state:
    description: V(absent) removes all trace. V(surveyed) returns what a build for the host starts from.
    type: str
    default: present
    choices: [present, absent, surveyed]
  package: {description: Package names., type: raw}
  files: {description: "Packages, a tarball or a bzImage on the host.", type: list, elements: path}
  release: {description: A kernel that is installed., type: str}
  args: {description: Arguments to add., type: raw}
  args_remove: {description: Arguments to leave out., type: raw}
  state_dir: {description: Where fsrig keeps its records., type: path, required: true}
  control_node: {description: Whether the host is the control node., type: bool, default: false}
  may_reboot: {description: Whether to select the entry for a reboot that follows., type: bool, default: true}
  rebooted: {description: Whether the host has just been rebooted for this., type: bool, default: false}
  may_fall_back: {description: Whether coming up on its own kernel is no error., type: bool, default: false}
  keep: {description: How many unpacked kernels stay beside this and the running one., type: int, default: 0}
  kexec: {description: Whether to load the kernel for kexec where that can work., type: bool, default: false}
  takes_turns: {description: Whether kexec also replaces a boot by firmware., type: bool, default: false}
  fresh: {description: What the call before the reboot returned as fresh., type: list, elements: str}
"""

EXAMPLES = """
- name: Turn mitigations off for the next boot
  fsrig.testbed.kernel:
    args: mitigations=off
    state_dir: /var/lib/fsrig
"""

RETURN = """
reason: {description: What a reboot would bring about; empty if none is needed., type: str, returned: success}
kexec: {description: Whether to reboot with C(systemctl kexec)., type: bool, returned: once it is loaded}
fresh: {description: The memmap targets that nobody has written to., type: list, returned: before a reboot}
changes: {description: What the user should know., type: list, returned: before a reboot}
config: {description: The config of the host's own kernel., type: str, returned: when surveyed}
modules: {description: The modules that it has loaded., type: list, returned: when surveyed}
"""

from ..module_utils.boot import baseline, kernel
from ..module_utils.entry import serve
from ..module_utils.targets.memmap import reserve

ARGUMENTS = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent", "surveyed"]},
    "package": {"type": "raw"},
    "files": {"type": "list", "elements": "path"},
    "release": {"type": "str"},
    "args": {"type": "raw"},
    "args_remove": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
    "control_node": {"type": "bool", "default": False},
    "may_reboot": {"type": "bool", "default": True},
    "rebooted": {"type": "bool", "default": False},
    "may_fall_back": {"type": "bool", "default": False},
    "keep": {"type": "int", "default": 0},
    "kexec": {"type": "bool", "default": False},
    "takes_turns": {"type": "bool", "default": False},
    "fresh": {"type": "list", "elements": "str"},
}


def work(params: kernel.KernelParams, check_mode: bool) -> kernel.KernelResult | baseline.Baseline:
    if params["state"] == "surveyed":
        return kernel.survey(params, check_mode)
    if params["state"] == "absent":
        return kernel.remove(params, check_mode)
    if params["rebooted"] and not check_mode:
        result = kernel.verify(params)
        reserve.adopt(params["fresh"] or [], params)
        return result
    result = kernel.prepare(params, check_mode)
    if result["changed"] and not check_mode:
        # A reboot may scramble memmap targets, so those that are still unused are noted as new after it.
        result["fresh"] = reserve.untouched(params)
    return result


if __name__ == "__main__":
    serve(ARGUMENTS, work)
