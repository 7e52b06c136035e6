"""Find the commit that changed a claim or a metric, by booting kernels on a host."""

import argparse
import fcntl
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import opened, read_json, write_bytes, write_json
from ..bisecting import history, search, trials
from ..bisecting.letter import Letter
from ..bisecting.subject import Subject
from ..builds.sources import commit_of
from ..records import migrate
from ..redaction import for_terminal
from ..report.rendering import printable, wrap
from ..runs import consistency, opening, rerun
from ..study import values, variables
from ..study.model import FORMAT, Claim, Kernel, Study
from ..study.problems import pick
from ..terminal.notifying import FAILED, FINISHED, INTERRUPTED
from ..terminal.user_commands import NOTIFY

RECORD, RESULT = "bisect.json", "bisect.txt"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help="a name from `fsrig studies`, a path, or a run")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--claim", help="follow this claim's ratio or value")
    subject.add_argument("--metric", help="follow this metric")
    parser.add_argument("--tree", type=Path, required=True, help="a git tree of Linux; it is only read")
    parser.add_argument("--good", metavar="REF", required=True)
    parser.add_argument("--bad", metavar="REF", required=True)
    parser.add_argument("--skip", metavar="REF", action="append", default=[], help="never boot this commit")
    parser.add_argument("--kernel", help="build each commit with the patches, config and args of this one")
    parser.add_argument("--scale", help="smoke, quick (the default) or published")
    parser.add_argument("--only", help="part of the matrix, such as 'bs=4k,8k;workload=writes'")
    parser.add_argument("--margin", default="5%", help="ends closer than this are the same (default: 5%%)")
    parser.add_argument("-o", "--folder", type=Path, help="by default results/bisect-OLD-NEW")
    ansible = parser.add_argument_group("for ansible-playbook")
    ansible.add_argument("-i", "--inventory", required=True)
    ansible.add_argument("-l", "--limit", metavar="HOST")
    ansible.add_argument("-e", "--extra-vars", metavar="VARIABLES", action="append", default=[])


def run(args: argparse.Namespace) -> int:
    unset = dict.fromkeys(("rounds", "budget", "monitors", "noise"))
    with rerun.earlier_run(args.study) as earlier:
        request, study = opening.describe(vars(args) | unset, earlier)
    subject = Subject.of(study, args.claim, args.metric)
    claim = subject.claims[0]
    if not request.judges_timings and not study.workloads[claim.workload].metrics[claim.metric].mechanism:
        raise FsrigError("A smoke run is too short for its timings to mean anything. Use --scale quick.")
    with variables.about("--margin"):
        margin = values.margin(args.margin)
    tree = args.tree.expanduser().resolve()
    old, new = history.ends(tree, args.good, args.bad)
    commits = history.History(tree, old, new)
    skips = frozenset(commit_of(tree, ref) for ref in args.skip)
    if skips & {old, new}:
        raise FsrigError("--skip names one of the ends. Choose another --good or --bad.")
    kernel = _template(study, args.kernel).model_copy(update={"source": str(tree), "optional": False})
    arguments = ["-i", args.inventory, *["-l", args.limit] * bool(args.limit)]
    arguments += [word for given in args.extra_vars for word in ("-e", given)]
    trials.require_one_host(arguments)

    folder = (args.folder or Path(f"results/bisect-{history.short(old)}-{history.short(new)}")).absolute()
    asked = {"old": old, "new": new, "scale": request.scale, "margin": margin}
    asked |= {"claim": claim.model_dump(mode="json"), "kernel": kernel.model_dump(mode="json")}
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with opened(folder, lock=fcntl.LOCK_EX | fcntl.LOCK_NB):
            _claim(folder, asked, subject.study)
            measure = trials.Trials(folder, subject, kernel, request.scale, arguments)
            found = search.Search(commits, measure, margin, skips & {*commits.index}, measure.stored())
            return _carry_out(Letter(found, measure), folder)
    except BlockingIOError:
        raise FsrigError(f"Another bisection is running in {folder}.") from None


def _template(study: Study, name: str | None) -> Kernel:
    if not name:
        return Kernel()
    if not study.kernels:
        raise FsrigError("--kernel names one of the study's `kernels`, and this study has none.")
    kernel = study.kernels[pick(name, study.kernels, "a kernel of this study")]
    return Kernel(**kernel.model_dump(include={"patches", "config", "args", "args_remove"}))


def _claim(folder: Path, asked: dict[str, object], study: Study) -> None:
    """If an earlier release began the bisection, the study gets the meaning that it had then."""
    measured = study.model_dump(mode="json", include={"filesystems", "workloads"})
    if saved := read_json(folder / RECORD):
        written_as = saved.pop("format", 2)
        before, now = (
            {"study": consistency.defining(migrate.study_of({"name": "any", **it}, written_as))}
            for it in (saved["study"], measured)
        )
        # A key that a later release added gets its default.
        for key, model in (("claim", Claim), ("kernel", Kernel)):
            before[key] = model.model_validate(saved[key]).model_dump(mode="json")
        migrate.keep_meaning(study, written_as)
        if found := consistency.listed(saved | before, asked | now):
            raise FsrigError(
                f"{folder} holds another bisection: {found}. Put that back, or choose another --folder."
            )
    elif any(folder.iterdir()):
        raise FsrigError(
            f"{folder} holds files but no bisection. Nothing was changed. Choose another --folder."
        )
    else:
        write_json(folder / RECORD, asked | {"format": FORMAT, "study": measured})


def _carry_out(letter: Letter, folder: Path) -> int:
    commits = len(letter.search.history.parents)
    print(f"Bisecting {commits:,} commits in {folder}. The same command resumes it.", flush=True)
    letter.search.tell = lambda event: print(printable(wrap(letter.news(event), "", 2)), flush=True)
    status, outcome, text = FAILED, "", ""
    try:
        outcome = letter.search.run()
        status, text = FINISHED, letter.text(outcome)
        write_bytes(folder / RESULT, text.encode())
        print(f"\n{text}\nThis text is {folder / RESULT}")
    except (FsrigError, OSError) as error:
        text = for_terminal(f"{error}\n")
        raise
    except KeyboardInterrupt:
        status = INTERRUPTED
        raise
    finally:
        if not letter.trials.notify(status, outcome, f"Bisection {folder.name}: {status}.\n\n{text}"):
            print(f"{NOTIFY} failed. Its output is not shown, as it may hold a password.")
    return 0 if outcome == search.FOUND else 1
