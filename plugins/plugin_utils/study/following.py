"""Options that follow the host: a share of its cores, RAM or target, or a total divided among the jobs."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from pydantic import ValidationError

from ...module_utils.errors import FsrigError
from ...module_utils.tools.base import Setting
from ...module_utils.units import KIB, MIB
from ...module_utils.words import quote, suggest
from . import cpus, schema, values
from .document import KeyPath
from .model import CORES, Span, Value, Workload
from .problems import Problems

Rule = Mapping[str, Any]


def read(given: dict[str, object], known: Setting | None, place: KeyPath, problems: Problems) -> Rule | None:
    """The rule as a study stores it, or None after a problem was added."""
    kind = known.kind if known else None
    if kind not in ("size", "int", None) or (kind != "size" and not {"of", "total"} & set(given)):
        values.text(given)
    try:
        rule = schema.HostValue.model_validate(given)
    except ValidationError as error:
        problems.add_all(error, place)
        return None
    if (rule.of is None) == (rule.total is None):
        raise FsrigError("needs one of `of` and `total`, as in {of: ram, times: 2}.")
    if rule.total is not None and not rule.divided_by:
        raise FsrigError("has a total, and no `divided_by`. Name a setting there, such as numjobs.")
    if rule.of == CORES and kind == "size":
        raise FsrigError("is a size, so it can follow the ram or the target, but not the cores.")
    if rule.of in ("ram", "target") and kind == "int" and not rule.divided_by:
        raise FsrigError(
            f"is a count, and the {rule.of} is in bytes. Add `divided_by`, such as the file size."
        )
    if not 0 < rule.times <= (1 if rule.of == "target" else 1000):
        whole = rule.of or "total"
        raise FsrigError(
            f"{rule.times:g} times the {whole} is not possible. Write a share such as 0.5 or 50%."
        )
    if rule.min and rule.max and rule.min > rule.max:
        raise FsrigError("its min is above its max.")
    return rule.model_dump(exclude_none=True)


def check_divisors(workload: Workload, name: str, defaults: Mapping[str, Value]) -> None:
    """Each divisor of an option must be a positive whole number at every point."""
    rule = workload.options[name]
    settings = {key: [it] for key, it in {**defaults, **workload.options}.items()} | workload.matrix
    for divisor in rule.get("divided_by", ()) if isinstance(rule, dict) else ():
        if divisor not in settings:
            raise FsrigError(
                f"is divided by {quote(divisor)}, which is not set. {suggest(divisor, settings)}"
            )
        for value in settings[divisor]:
            if is_divided(value):
                raise FsrigError(f"is divided by {divisor}, which is itself divided. Use a fixed value.")
            if not isinstance(value, dict) and not cpus.follows_cores(value):
                least = value.first if isinstance(value, Span) else value
                if type(least) is not int or least < 1:
                    raise FsrigError(
                        f"is divided by {divisor}, which must be a whole number above 0: {least}"
                    )


def is_divided(value: object) -> bool:
    return isinstance(value, dict) and "divided_by" in value


def is_count(workload: Workload, name: str) -> bool:
    """Whether an option's rule gives a number of things, and not bytes."""
    rule, kind = workload.options[name], workload.kinds.get(name)
    return kind == "int" or (kind is None and rule.get("of", CORES) == CORES)


def resolve(workload: Workload, name: str, host: Mapping[str, int], settings: Mapping[str, Any]) -> int:
    """An option's value. `host` has the cores, and the bytes of the ram and the target."""
    rule = workload.options[name]
    whole = rule["total"] if "total" in rule else host[rule["of"]]
    divisor = math.prod(settings[it] for it in rule.get("divided_by", ()))
    unit = 1 if is_count(workload, name) else 4 * KIB if "divided_by" in rule else MIB
    # With floats, 29% of 100 would round down to 28.
    share = whole * Fraction(str(rule["times"])) // max(divisor, 1) // unit * unit
    return int(min(max(share, rule.get("min", unit)), rule.get("max", values.LARGEST)))
