"""Write the report and tell whether everything was measured."""

from ..module_utils.files import read_json
from ..plugin_utils.actions import vaulted
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.redaction import KNOWN
from ..plugin_utils.runs import opening, progress
from ..plugin_utils.runs.run import Run


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run, opened = self.opened_run(), variables["bench_opened"]
        vaulted.learn(variables, self._templar)
        hosts = [str(host) for host in variables["ansible_play_hosts_all"]]
        # With `serial`, the hosts of other batches have had their report, or have yet to start.
        others = set(variables["ansible_play_hosts"]) - set(variables["ansible_play_batch"])
        stopped = {it: variables["hostvars"][it].get("bench_stopped") for it in hosts if it not in others}
        problems = [_named(host, str(cause)) for host, cause in stopped.items() if cause]
        has_folder, steps = (run.path / "run.json").exists(), arguments["steps"]
        if steps == ["results"] and not has_folder:
            problems.append(f"There is no run {run.path} to report on. Name one with -e bench_run=NAME.")
        if self._task.check_mode or not has_folder or "results" not in steps:
            message = "\n".join(problems) or "Nothing was measured."
            return {"failed": bool(problems), "msg": message, "outcome": _outcome(None, False, problems)}

        went_on = [host for host, cause in stopped.items() if not cause]
        problems += [f"{host}: did not finish." for host in went_on if not opening.has_ended(run, host)]
        problems += [f"{host}: {gap}" for host in went_on for gap in progress.gaps(run.host(host))]
        damaged = Run.open(run.path).damage or any(run.host(host).damage() for host in hosts)
        page = run.path / "report.html"
        untouched = not damaged and set(opened["finished"]) == set(hosts) and page.exists()
        if untouched:
            self.say(
                f"Nothing to do: run {run.request.name} is finished, and was left as it is. "
                "Raise bench_rounds or bench_budget to add to it."
            )
        unwritten = [] if untouched else self._report(run, arguments["anonymous"], opened["resume"])
        problems += unwritten
        is_finished = all(opening.is_finished(run, host) for host in hosts)
        opening.unclaim(run.path)
        if page.exists():
            self.say(f"Report: {page}")
        return {
            "changed": not untouched,
            "failed": bool(problems),
            "msg": "\n".join(problems) or "Everything was measured.",
            "resume": "" if is_finished else opened["resume"],
            "outcome": _outcome(run, is_finished, problems, has_report=not unwritten),
        }

    def _report(self, run: Run, anonymous: bool, command: str) -> list[str]:
        # Only this last task of a run needs the statistics, which are slow to import.
        from ..plugin_utils.report.build import write_report

        try:
            self.say(write_report(run.path, anonymous, command))
        except Exception as error:
            return [
                f"The samples are saved, but the report failed: {error}. Try again: fsrig report {run.path}"
            ]
        return []


def _outcome(run: Run | None, is_finished: bool, problems: list[str], has_report: bool = False) -> Result:
    """The fact `bench_outcome`. If the report could not be written, claims.json is an earlier one."""
    verdicts = read_json(run.path / "claims.json", {}) if run and has_report else {}
    return {
        "name": run.request.name if run else "",
        "path": str(run.path) if run else "",
        "complete": is_finished and not problems,
        "problems": [KNOWN.hide(problem) for problem in problems],
        "summary": verdicts.get("summary", ""),
        "claims": verdicts.get("claims", []),
    }


def _named(host: str, cause: str) -> str:
    return cause if cause.startswith(f"{host}: ") else f"{host}: {cause}"
