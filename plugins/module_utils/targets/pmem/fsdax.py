"""Making each target's region one fsdax or devdax namespace, and removing those that fsrig made."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from ... import journal
from ...errors import FsrigError
from ...linux import nvdimm
from ...linux.nvdimm import Region
from ...process import change
from ...safety import rule
from ...safety.rule import Params
from ..base import is_to_be_removed
from . import erase, free_space, namespaces, review
from .namespaces import NamespaceRecord
from .specs import NamespaceSpec


class NamespaceResult(TypedDict):
    changed: bool
    changes: list[str]


def provide(specs: list[NamespaceSpec], params: Params, check_mode: bool) -> NamespaceResult:
    """A namespace that is already as asked is kept, whoever made it."""
    state_dir = Path(params["state_dir"])
    # Check mode has not made the goals or reserved the memory that a real run would have by now.
    coming = review.foresee(specs, state_dir)[1] if check_mode else {}
    seen = review.review(specs, state_dir, coming)
    found = erase.findings(seen.to_erase, params)
    erase.require(found, seen.problems)
    changes = [finding.erasure for finding in found] if check_mode else []
    changes += [f"{spec}: {' '.join(_create_command(spec, one))}" for spec, one in seen.remade.items()]
    for spec in seen.awaited:
        checked = ", if the safety rule then passes what its cards hold" * bool(spec.serials)
        changes.append(f"{spec} will get its namespace when its region exists{checked}.")
    if not check_mode:
        erase.probe(seen.to_erase, params)
        for spec, region in seen.kept.items():
            _remember(spec, region, state_dir, {})
        for spec, region in seen.remade.items():
            _remake(spec, erase.reread(region), params)
    return {"changed": bool(changes), "changes": changes}


def remove(params: Params, check_mode: bool) -> NamespaceResult:
    """Remove the namespaces that fsrig made for the targets, and no other."""
    state_dir = Path(params["state_dir"])
    paths = [path for path in namespaces.record_paths(state_dir) if is_to_be_removed(path.stem, params)]
    made = {uuid: name for uuid, name in namespaces.made(state_dir).items() if is_to_be_removed(name, params)}
    # A memmap region goes as a whole, with its reservation.
    own = [
        (made[namespace.uuid], region, namespace)
        for region in nvdimm.regions()
        for namespace in region.namespaces
        if namespace.uuid and namespace.uuid in made and not region.from_memmap
    ]
    to_erase = [(name, replace(region, namespaces=(one,), free=0, unseen=0)) for name, region, one in own]
    found = erase.findings(to_erase, params)
    erase.require(found)
    changes = [finding.erasure for finding in found] if check_mode else []
    changes += [f'target "{name}": remove {namespace.name}' for name, _, namespace in own]
    if not check_mode:
        for name, region in to_erase:
            is_all_own = not free_space.exists(erase.reread(region))
            erase.clear(name, region, params)
            if not region.has_labels:
                # As delivered, such a region is one raw namespace.
                change(["ndctl", "create-namespace", "-m", "raw", *_reconfigure(region)])
                erase.zero(erase.reread(region).namespaces[0])
            elif is_all_own:
                erase.leave_blank(region)
            rule.forget(name, params)
        for path in paths:
            path.unlink()
    return {"changed": bool(changes), "changes": changes}


def _reconfigure(region: Region) -> list[str]:
    # ndctl would otherwise write labels to the modules, which teardown could not take back.
    return ["--force", "--no-autolabel", f"--reconfig={region.namespaces[0].name}"]


def _create_command(spec: NamespaceSpec, region: Region) -> list[str]:
    place = [f"--region={region.name}"] if region.has_labels else _reconfigure(region)
    return ["ndctl", "create-namespace", "-m", spec.mode, "-M", spec.map, *place]


def _remake(spec: NamespaceSpec, region: Region, params: Params) -> None:
    erase.clear(spec.name, region, params)
    rule.forget(spec.name, params)
    command = _create_command(spec, region)
    change(command)
    if spec.mode == "devdax":
        nvdimm.await_new_devices()
    namespace = namespaces.ready(spec, erase.reread(region))
    if namespace is None:
        raise FsrigError(
            f"{spec}: `{' '.join(command)}` did not fill {region.name} with one {spec.mode} namespace. "
            f"See `ndctl list -RNi -r {region.name}`."
        )
    _remember(spec, region, Path(params["state_dir"]), {"made": namespace.uuid})
    rule.record_created(spec.name, str(namespace.device), params)


def _remember(spec: NamespaceSpec, region: Region, state_dir: Path, made: NamespaceRecord) -> None:
    path = namespaces.record_path(state_dir, spec.name)
    before: NamespaceRecord = journal.read(path, {})
    after: NamespaceRecord = {**before, "region": spec.region, "identity": region.identity, **made}
    if after != before:
        journal.write(path, after)
