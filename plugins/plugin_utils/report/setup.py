"""What a run was measured on, in the few lines that end report.txt. details.txt has the rest."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from ...module_utils.units import format_size
from ..analysis import machine, mkfs
from ..analysis.findings import Place
from ..study.model import Filesystem
from ..verdicts.wording import count, listed
from . import drive_state
from .ratio_map import pairs_of
from .summary import Summary


def lines(summary: Summary) -> list[tuple[str, str]]:
    """Each with its heading. A heading that has several lines stands only before the first."""
    places, study = summary.places, summary.study
    ran = {sample.filesystem for sample in summary.samples}
    recipes = [_recipe(name, it) for name, it in study.filesystems.items() if name in ran]
    found = {
        "Host": _by_host(places, _host),
        "Kernel": _by_host(places, _kernels),
        "Storage": _merged([(place.label, _storage(place)) for place in places], len(places)),
        "Filesystems": recipes,
        "mkfs chose": _merged([(it.label, text) for it in places for text in _differences(it)], len(places)),
        "Tools": _by_host(places, _tools),
    }
    return [
        ("" if index else heading, text)
        for heading, texts in found.items()
        for index, text in enumerate(filter(None, texts))
    ]


def _by_host(places: list[Place], describe: Callable[[Place], Iterator[str]]) -> list[str]:
    hosts = {place.host.name: place for place in places}
    return _merged([(name, text) for name, place in hosts.items() for text in describe(place)], len(hosts))


def _merged(texts: list[tuple[str, str]], owners: int) -> list[str]:
    """A text that not all owners share starts with the names of those that have it."""
    names = defaultdict(list)
    for name, text in texts:
        names[text].append(name)
    return [text if len(own) == owners else f"{', '.join(own)}: {text}" for text, own in names.items()]


def _joined(facts: Mapping[str, str], *patterns: tuple[str, str]) -> str:
    return ", ".join(pattern.format(facts[name]) for name, pattern in patterns if facts.get(name))


def _host(place: Place) -> Iterator[str]:
    facts = place.facts | {"virtual machine": "virtual machine" * bool(place.host.environment.get("virtual"))}
    cpus = place.host.environment.get("cpu", {}).get("cpus") or []
    facts["layout"] = count(len(cpus), "CPU") if cpus else ""
    names = ("processor", "{}"), ("layout", "{}"), ("memory", "{} RAM"), ("virtual machine", "{}")
    yield _joined(facts, *names, ("system", "{}"))


def _kernels(place: Place) -> Iterator[str]:
    study, facts = place.run.study, place.facts
    if not study.kernels:
        yield _joined(facts, ("kernel", "{}"), ("booted by", "started by {}"))
    for name, kernel in study.kernels.items():
        keys = ("kernel", "kernel patches", "config changes", "booted by")
        own = {key: facts.get(f"{key} ({name})", "") for key in keys}
        own |= {"args": kernel.args, "removed": kernel.args_remove}
        parts = ("kernel", "{}"), ("kernel patches", "patched with {}"), ("config changes", "built with {}")
        booting = ("args", "booted with {}"), ("removed", "booted without {}"), ("booted by", "started by {}")
        if text := _joined(own, *parts, *booting):
            yield f"{name}: {text}"


def _storage(place: Place) -> str:
    size = f"{many} devices of {{}}" if (many := place.target.get("count")) else "{}"
    names = ("kind", "{}"), ("model", "{}"), ("size", size), ("geometry", "{}"), ("mode", "{}")
    cxl = ("CXL link", "link {}"), ("CXL interleave", "interleave {}")
    extra = ["DAX"] * bool(place.target.get("dax")) + ["in RAM"] * (place.target.get("backing") == "ram")
    return ", ".join(
        [_joined(place.facts, *names, *cxl), *extra, *filter(None, [drive_state.in_words(place)])]
    )


def _recipe(name: str, recipe: Filesystem) -> str:
    """Such as: luks: xfs on crypt (key_size: 256) on md (level: 1) on 2 devices, default options."""
    under, over = (
        [_layer(*it) for layer in layers for it in layer.items()] for layers in (recipe.under, recipe.over)
    )
    devices = [count(recipe.count, "device")] * (recipe.count > 1)
    kind = [f"{recipe.type} {recipe.vdev}".strip()] * (recipe.type != "none")
    given = {
        "mkfs": recipe.mkfs,
        "mount": recipe.mount,
        "properties": " ".join(map("=".join, recipe.properties.items())),
        "extsize": format_size(recipe.extsize) if recipe.extsize else "",
        "log": format_size(recipe.log) if recipe.log else "",
    }
    log = ("log", "a log of {} on another device")
    options = _joined(
        given,
        log,
        ("mkfs", "mkfs {}"),
        ("mount", "mount -o {}"),
        ("extsize", "extsize {}"),
        ("properties", "{}"),
    )
    stack = " on ".join(reversed([*devices, *under, *kind, *over]))
    parts = [stack * (stack != name), (options or "default options") if kind else "no filesystem"]
    parts.append(f"only on {listed(recipe.kernels)}" if recipe.kernels else "")
    return f"{name}: {', '.join(filter(None, parts))}"


def _layer(name: str, settings: Mapping[str, object]) -> str:
    """Of a script, only the last line is shown."""
    short = {
        key: re.sub(r"(?s).*\n", "... ", it.strip()) if isinstance(it, str) else it
        for key, it in settings.items()
    }
    sizes = {key: format_size(it) for key in ("chunk", "snapshot") if isinstance(it := short.get(key), int)}
    return f"{name} ({machine.as_text({**short, **sizes})})" if settings else name


def _differences(place: Place) -> Iterator[str]:
    """How the compared filesystems of one type differ, as their own tools show them."""
    made = mkfs.by_variant(place.blocks)
    for pair in pairs_of(place):
        if said := mkfs.differences(*(made.get((place.name, it)) for it in pair)):
            yield f"{pair[0].name} against {pair[1].name}: {'; '.join(said)}"


def _tools(place: Place) -> Iterator[str]:
    """The versions of the benchmark programs and of mkfs."""
    tools = {name: place.facts[name] for name in place.host.environment.get("tools") or {}}
    tools |= {name: text.partition(",")[0] for name, text in machine.mkfs_facts(place.blocks).items()}
    if tools:
        yield ", ".join(f"{name} {version}" for name, version in tools.items())
