"""What is worth telling of a playbook's events: changes, notes and errors, each once."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ansible import constants, context

from .screen import Screen

_OURS = "fsrig.testbed."
# How Ansible begins the message of an exception.
_UNFORESEEN = "Task failed: "
# These say in their own words what they do.
_SPEAKING = {f"{_OURS}{name}" for name in ("bench_runner", "bench_fetch", "bench_report", "discover", "vm")}
# These sum their playbook up.
_CONCLUDING = {f"{_OURS}bench_open", f"{_OURS}discover"}
_IDLE = "Nothing to do: the host is already in the requested state."
_CHECKED = "Only checked: nothing was changed."
_INSTALLING = {
    "ansible.builtin.apt": "name",
    "ansible.builtin.dnf": "name",
    f"{_OURS}deploy_tools": "install",
}


def _listed(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def _named(host: str, text: str) -> str:
    return text if text.startswith(f"{host}: ") else f"{host}: {text}"


def changes(action: str, name: str, arguments: Mapping[str, Any], result: Mapping[str, Any]) -> list[str]:
    """A task's news: in its module's words where it has any, and else by the task's name."""
    if action == "ansible.builtin.debug":
        return _listed(result.get("msg"))
    if said := _listed(result.get("actions")) + _listed(result.get("changes")):
        return said
    if not result.get("changed") or action in _SPEAKING:
        return []
    if action.startswith(_OURS) and result.get("msg"):
        return _listed(result["msg"])
    if action in _INSTALLING:
        return [f"Installed {', '.join(_listed(arguments.get(_INSTALLING[action])))}."]
    if action == f"{_OURS}host":
        return ["Restored the host settings that an earlier run had changed."]
    return [f"{name}."]


def cause(action: str, name: str, result: Mapping[str, Any]) -> str:
    """fsrig's errors are whole sentences. Any other needs its task, and what the command printed."""
    failed = next((item for item in result.get("results", []) if _has_failed(item)), result)
    message = str(failed.get("msg", "")).strip()
    printed = str(failed.get("stderr") or failed.get("module_stderr") or "").strip()
    if re.search(r"(Missing|Incorrect) sudo password", message):
        return "sudo wants a password, or refused the one given. Add -K to the command, or connect as root."
    is_ours = action.startswith((_OURS, "ansible.builtin.fail")) and not message.startswith(_UNFORESEEN)
    if message and is_ours and not printed:
        return message
    message = message.removeprefix(_UNFORESEEN)
    last_lines = [line for line in printed.splitlines()[-5:] if line not in message]
    return "\n".join([f'"{name}" failed: {message or "add -v to see why."}', *last_lines])


def _has_failed(item: object) -> bool:
    return isinstance(item, Mapping) and bool(item.get("failed"))


class Narrator:
    """Its `v2_` methods are Ansible's events. One that it lacks prints nothing."""

    def __init__(self, screen: Screen, warn: Callable[[Any], None]) -> None:
        self.screen, self._warn = screen, warn
        self._said: set[str] = set()
        self._errors: list[str] = []  # as the report will repeat them
        self._changed: set[str] = set()
        self._has_conclusion = False
        self._left_out: list[str] = []  # the steps that tags have left out

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.screen.on_bars(lambda bars: bars.settle())

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._has_conclusion |= task.action in _CONCLUDING
        if task.action.startswith(_OURS) or task.action in (*_INSTALLING, "ansible.builtin.reboot"):
            is_measuring = task.action in (f"{_OURS}bench_runner", f"{_OURS}bench_fetch")
            self.screen.on_bars(lambda bars: bars.activity(host.name, "" if is_measuring else task.name))

    def v2_runner_on_ok(self, result: Any) -> None:
        self._warn(result.result)
        host, task, changed = result.host.name, result.task, result.result.get("changed")
        if changed:
            self._changed.add(host)
        if task.action == f"{_OURS}check_playbook":
            self._left_out = result.result["left_out"]
        if task.action == f"{_OURS}host" and task.args.get("hold") == "released":
            self.screen.on_bars(lambda bars: bars.activity(host, ""))
        if task.action == f"{_OURS}bench_report" and context.CLIARGS.get("check"):
            self._once(_CHECKED)
        lines = changes(task.action, task.name, task.args, result.result)
        if context.CLIARGS.get("check"):
            lines += [f"$ {command}" for command in _listed(result.result.get("commands"))]
        for line in lines:
            # Every block makes its filesystem anew, and a role may repeat what its module has said.
            self._once(_named(host, line), constants.COLOR_CHANGED if changed else None)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._warn(result.result)
        if ignore_errors:
            return
        host, task = result.host.name, result.task
        text = cause(task.action, task.name, result.result)
        if task.action == f"{_OURS}bench_report":
            for error in self._errors:
                text = f"\n{text}\n".replace(f"\n{error.strip()}\n", "\n").strip()
        self._errors.append(_named(host, str(result.result.get("msg", "a task failed"))))
        if not task.run_once:
            self.screen.on_bars(lambda bars: bars.stopped(host))
        self._once(text if task.run_once else _named(host, text), constants.COLOR_ERROR)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if not result.task.ignore_unreachable:
            why = " ".join(str(result.result.get("msg", "")).removeprefix(_UNFORESEEN).split())
            self.screen.on_bars(lambda bars: bars.stopped(result.host.name))
            self._once(f"{result.host.name}: cannot be reached. {why}", constants.COLOR_UNREACHABLE)

    def v2_playbook_on_no_hosts_matched(self) -> None:
        self._once("Nothing to do: the inventory has no host. Name one with -i.")

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self.screen.on_bars(lambda bars: bars.settle())
        if self._left_out:
            self._once(f"Not run, because of the tags: {', '.join(self._left_out)}.")
        if self._has_conclusion:
            return
        done = _CHECKED if context.CLIARGS.get("check") else "Done."
        for host in sorted(stats.processed.keys() - stats.failures.keys() - stats.dark.keys()):
            idle = "The chosen steps changed nothing." if self._left_out else _IDLE
            self._once(f"{host}: {done if host in self._changed else idle}")

    def _once(self, text: str, color: str | None = None) -> None:
        if text and text not in self._said:
            self._said.add(text)
            self.screen.show(text, color=color)
