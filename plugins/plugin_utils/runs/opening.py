"""From the bench_* variables to a new or a resumed run, before any host is touched."""

import contextlib
import fcntl
import os
import re
import secrets
import shutil
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from ...module_utils.errors import FsrigError
from ...module_utils.files import opened, read_json, read_text, write_bytes, write_json
from ...module_utils.runner.block import FAILURES
from ..builds import programs, sources
from ..builds.cache import Cache, default_cache
from ..builds.kernel.sources import Sources
from ..records import archive, checksums, migrate, reading
from ..records.folder import TYPED, read_request, save_run
from ..records.model import Extension, Request
from ..redaction import KNOWN
from ..study import narrow, stored, typed, variables, withheld
from ..study.load import SHIPPED, load_study, study_path
from ..study.model import USUAL_ROUNDS, Study
from . import consistency, kernels, location, playbook_id, rerun
from .commit import commit
from .run import Run

_WRITER = ".writer.json"


def version() -> str:
    root = Path(__file__).resolve().parents[3]
    manifest = read_json(root / "MANIFEST.json")
    galaxy = manifest["collection_info"] if manifest else yaml.safe_load(read_text(root / "galaxy.yml"))
    return str(galaxy["version"])


def open_run(asked: Mapping[str, Any], hosts: list[str], staging: Path | None = None) -> Run:
    """The run that the variables describe. Nothing is written to it until `claim`.

    A new run's study is copied to `staging` now, since it may be edited while the hosts are provisioned.
    """
    with rerun.earlier_run(str(asked["study"])) as earlier:
        request, study = describe(asked, earlier)
        study = withheld.filled(study, earlier.study if earlier else None)
        seed = variables.seed(asked["seed"])
        cache = Cache(Path(asked.get("cache_dir") or default_cache()))
        if study.kernels:
            kernels.identify(study, Sources(cache, asked["mirror"]))
        programs.pin(study, sources.Sources(cache, asked.get("mirror", "")))
        results = Path(str(asked["results"])).expanduser().absolute()
        path = results / (variables.run_name(asked["run"]) or _new_name(study))
        request.id, request.name, request.hosts = secrets.token_hex(8), path.name, hosts
        request.seed = secrets.randbelow(2**31) if seed is None else seed
        request.created = time.strftime("%Y-%m-%dT%H:%M:%S%z")
        if (path / "run.json").exists() or ((path / "hosts").is_dir() and (path / "study.json").exists()):
            saved = Run.open(path)
            if staging:
                location.note_made(staging)
            return _resume(saved, request, _study_to_compare(saved, request, asked, study), seed)
        _require_room(path)
        request.fsrig, request.commit = version(), commit()
        if staging and not earlier:
            request.typed = typed.copy(study_path(str(asked["study"])), staging)
            if asked.get("recipes"):
                write_json(staging / rerun.RECIPES, asked["recipes"])
        elif staging and earlier and earlier.request and earlier.typed:
            shutil.copytree(earlier.folder / TYPED, staging, dirs_exist_ok=True)
            request.typed, request.typed_format = earlier.request.typed, earlier.request.typed_format
        return Run(path, request, study)


def describe(given: Mapping[str, Any], earlier: rerun.Earlier | None) -> tuple[Request, Study]:
    """What would be measured, as a request that has no name, hosts or seed yet."""
    asked = earlier.inherit(given) if earlier else given
    noise = str(asked["noise"]) if asked["noise"] and not variables.is_unset(asked["noise"]) else None
    if earlier:
        study = earlier.load(given, {**asked, "noise": noise})
        programs.pin_as(study, earlier.study)
    else:
        narrowing = (asked["scale"], asked["only"], asked["monitors"], noise)
        study = load_study(str(asked["study"]), *narrowing, asked.get("recipes"))
    withheld.learn(KNOWN, study)
    rounds = variables.rounds(asked["rounds"])
    request = Request(
        id="",
        name="",
        study=study.name,
        scale=variables.scale(asked["scale"]),
        seed=0,
        rounds=rounds or study.rounds or USUAL_ROUNDS,
        hosts=[],
        fixed_rounds=rounds is not None,
        budget=variables.budget(asked["budget"]),
        noise=noise,
        only=narrow.asked_for(asked["only"]),
        monitors=list(dict.fromkeys(variables.names(asked["monitors"]))),
        pool=variables.pool(asked.get("pool")),
        rerun_of=earlier.request.name if earlier and earlier.request else "",
    )
    # A smoke run gives no verdict on a timing, and a noise check is about a set number of rounds.
    request.until_decided = not (rounds or study.rounds or noise) and request.judges_timings
    return request, study


def _study_to_compare(saved: Run, new: Request, asked: Mapping[str, Any], study: Study) -> Study:
    """A shipped study may have changed since an earlier release began the run, which then keeps its own."""
    old = saved.request
    # The file that began the run still stands for what it meant then.
    study = migrate.keep_meaning(study, old.format)
    if not migrate.is_from_earlier_release(old, version()) or old.noise != new.noise:
        return study
    with contextlib.suppress(FsrigError):
        if study_path(str(asked["study"])).resolve().parent == SHIPPED:
            if not migrate.stores_selection(old):
                return stored.load(saved.study, old.name, asked["only"], asked["monitors"], None)
            if (old.only, set(old.monitors)) == (new.only, set(new.monitors)):
                return saved.study
    return study


def _new_name(study: Study) -> str:
    """The random part keeps two runs apart that begin in the same second: neither has a folder yet."""
    return "-".join(
        [time.strftime("%Y%m%d-%H%M%S"), secrets.token_hex(3), re.sub(r"[^\w.-]+", "-", study.name)]
    )


def _require_room(path: Path) -> None:
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise FsrigError(
            f"The run cannot be kept in {path}: {nearest} is not a writable folder. Set bench_results."
        )
    # A playbook that was killed as it made the folder may have left these.
    own = (_WRITER, "study.json", *[TYPED] * (path / _WRITER).exists())
    if nearest == path and any(each.name not in own for each in path.iterdir()):
        raise FsrigError(
            f"{path} holds files but is not a run. Nothing was changed. Choose another bench_run."
        )


def _resume(saved: Run, asked: Request, study: Study, seed: int | None) -> Run:
    # A run is named by its folder, which may have been renamed.
    old = replace(saved.request, name=asked.name)
    _require_free(saved.path)
    more = _extension(saved, asked)
    # A seed or a budget that is not given again is the run's own. A higher budget only adds time.
    is_more_time = "seconds" in more or (old.budget or 0) <= (asked.budget or 0) <= old.longest_budget
    budget = old.budget if is_more_time or not asked.budget else asked.budget
    asked = replace(asked, seed=old.seed if seed is None else seed, budget=budget)
    consistency.require_same_settings(old, asked)
    consistency.require_same_study(old.name, saved.study, study)
    request = replace(old, hosts=list(dict.fromkeys(old.hosts + asked.hosts)))
    if more:
        request = replace(request, extensions=[*old.extensions, more])
    settles = any(host.plan["stop"]["settles"] for host in saved.hosts.values())
    if more.get("rounds", 0) > old.rounds and not settles:
        request = replace(request, rounds=asked.rounds, fixed_rounds=True)
    run = Run(saved.path, request, saved.study)
    if not all(is_finished(run, name) for name in asked.hosts):
        for host in run.hosts.values():
            consistency.require_same_meaning(request, run.study, host.plan)
    return run


def _extension(saved: Run, asked: Request) -> Extension:
    """The rounds and the time that are higher than any that the run has been given. Empty if neither is."""
    old, more = saved.request, Extension()
    is_fixed = old.fixed_rounds or not (old.budget or old.until_decided)
    rounds = [old.rounds * is_fixed, *(host.reached for host in saved.hosts.values())]
    if asked.fixed_rounds and asked.rounds > max(*rounds, 0, *(it.get("rounds", 0) for it in old.extensions)):
        more["rounds"] = asked.rounds
    # A budget could only cut short a run that has yet to take its fixed rounds.
    plans = [host.plan for host in saved.hosts.values()]
    takes_time = any(
        plan.get("finished") or plan["stop"]["seconds"] or plan["stop"]["settles"] for plan in plans
    )
    if asked.budget and asked.budget > old.longest_budget and takes_time:
        more["seconds"] = asked.budget
    return more


def is_finished(run: Run, host: str) -> bool:
    """Whether the host has measured all that is asked for now, and has no failed sample to take again."""
    return has_ended(run, host) and not any(sample.status in FAILURES for sample in run.host(host).shared)


def has_ended(run: Run, host: str) -> bool:
    part = run.host(host)
    asked = run.request.rounds, len(run.request.extensions)
    return part.finished and (part.plan["asked_rounds"], part.plan.get("extensions", 0)) == asked


def writer(path: Path) -> dict[str, str] | None:
    """The playbook on this machine that is adding to the run, if there is one."""
    with contextlib.suppress(reading.Damaged):
        last = reading.read(path / _WRITER, lambda it: {key: str(it[key]) for key in ("playbook", "who")})
        if last and playbook_id.is_alive(last["playbook"]):
            return last
    return None


def _require_free(path: Path) -> None:
    other = writer(path)
    if other and other["playbook"] != playbook_id.playbook():
        raise FsrigError(
            f'Run "{path.name}" is being measured by {other["who"]}. Watch it with: fsrig status {path}'
        )


def claim(run: Run, staging: Path | None = None) -> None:
    """Create or update the folder, as its only writer. Each host does this before it first writes."""
    run.path.mkdir(parents=True, exist_ok=True)
    with opened(run.path, lock=fcntl.LOCK_EX):
        _require_free(run.path)
        saved = read_request(run.path)
        if saved and saved.id != run.request.id:
            raise FsrigError(f"Another run has taken the name {run.path}. Choose another bench_run.")
        checksums.write(run.path / _WRITER, {"playbook": playbook_id.playbook(), "who": playbook_id.who()})
        # Adding to an exported run invalidates its checksums.
        (run.path / archive.CHECKSUMS).unlink(missing_ok=True)
        if not saved and staging:
            for name in archive.files_in(staging):
                write_bytes(run.path / TYPED / name, (staging / name).read_bytes())
                shutil.copymode(staging / name, run.path / TYPED / name)
        if saved != run.request:
            save_run(run.path, run.request, run.study)
    if staging:
        location.note_made(staging)


def unclaim(path: Path) -> None:
    (path / _WRITER).unlink(missing_ok=True)
