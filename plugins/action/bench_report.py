"""Write the report and tell whether everything was measured."""

from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.runs import opening, progress
from ..plugin_utils.runs.run import Run


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run, opened = self.opened_run(), variables["bench_opened"]
        hosts = [str(host) for host in variables["ansible_play_hosts_all"]]
        stopped = {host: variables["hostvars"][host].get("bench_stopped") for host in hosts}
        problems = [_named(host, str(cause)) for host, cause in stopped.items() if cause]
        if self._task.check_mode or not (run.path / "run.json").exists():
            return {"failed": bool(problems), "msg": "\n".join(problems) or "Nothing was measured."}

        went_on = [host for host in hosts if not stopped[host]]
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
        else:
            problems += self._report(run, arguments["anonymous"], opened["resume"])
        opening.unclaim(run.path)
        if page.exists():
            self.say(f"Report: {page}")
        return {
            "changed": not untouched,
            "failed": bool(problems),
            "msg": "\n".join(problems) or "Everything was measured.",
            "resume": "" if all(opening.is_finished(run, host) for host in hosts) else opened["resume"],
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


def _named(host: str, cause: str) -> str:
    return cause if cause.startswith(f"{host}: ") else f"{host}: {cause}"
