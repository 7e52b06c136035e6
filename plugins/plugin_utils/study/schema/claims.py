"""The keys of claims and figures, and of what they need of a target."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from ....module_utils.targets import KINDS
from .. import values
from .base import AMOUNT, PAIR, SCALAR, Choices, Count, Section, Text, Texts, Truth, one_of, read

# What a publication's words are taken to mean: the least and the most by which one side leads, as a factor.
DEGREES = {"slightly": (1.0, 1.25), "much": (1.5, None), "vastly": (5.0, None)}
GRADED = tuple(f"{degree}-{way}" for degree in DEGREES for way in ("better", "worse"))
WORDS = ("better", "worse", "same", "no-worse", *GRADED)
BOUNDS = ("ratio", "scaling", "value")


class Requirements(Section):
    """What a target must have, for the whole study or for one claim."""

    dax: Truth = False
    """A study that needs DAX refuses a target without it."""
    optane: Truth = False
    """For a claim about Optane's own design. On a CXL card it is `not-testable`."""
    cores: Count = 1
    """With fewer cores, the target is measured, and the claims are `not-testable`."""
    kinds: Annotated[
        list[Annotated[str, one_of(KINDS, "a kind of target")]],
        BeforeValidator(values.listed),
        WithJsonSchema({"anyOf": [{"enum": list(KINDS)}, {"type": "array", "items": {"enum": list(KINDS)}}]}),
    ] = []
    """On other kinds of target, the claims are `not-testable`."""


_BOUNDS = {
    "type": "object",
    "properties": {kind: {**PAIR, "items": {"type": ["number", "string", "null"]}} for kind in BOUNDS},
    "additionalProperties": False,
}
_COMPARE = {
    "anyOf": [
        {"type": "object", "additionalProperties": {**PAIR, "items": SCALAR}},
        {**PAIR, "items": {"type": "object", "additionalProperties": SCALAR}},
    ]
}


class Claim(Section):
    """A statement that gets a verdict. Its axes are the workload's, `filesystem`, `kernel`, each program that
    has `versions`, `target` and `backing`.

    `target` is a name in `storage_targets`, and `backing` is `ram`, `disk` or `pmem`. Either one can compare
    two targets of a host, which then take turns. Otherwise each target is judged alone. `expect` is one of:

    - `better`, `worse`: the first side is so by more than the margin.
    - `same`: the sides are within the margin of each other.
    - `no-worse`: the first side is the same or better.
    - `slightly-better`, `much-better`, `vastly-better`: by a factor of 1 to 1.25, at least 1.5, or
      at least 5. Likewise with `-worse`.
    - `{ratio: [1.5, 1.9]}`: the ratio is in that range. `null` leaves an end open.
    - `{scaling: [0.8, null]}`: the ratio, divided by the ratio of the two axis values. 1 is linear.
    - `{value: [1m, 4m]}`: the metric itself is in that range. It takes no `compare`.
    """

    says: Text = ""
    """The claim, in a sentence."""
    workload: Text = ""
    """May be left out where the study has one workload."""
    metric: Text
    """A metric of the tool, of a monitor, or of your own."""
    where: dict[str, Choices] = {}
    """Only these values of an axis. Also takes `16..`, `2..8`, `min` and `max`."""
    each: Texts = []
    """The claim must hold at each value of these axes. Other axes are pooled."""
    throughout: Texts = []
    """These axes stay pooled, but the claim is contradicted if one of their values clearly breaks it. This
    needs fewer rounds than `each`.
    """
    compare: Annotated[Any, WithJsonSchema(_COMPARE)] = {}
    """One axis and two of its values, such as `{filesystem: [xfs, ext4]}`. `others`, on either side,
    stands for each of the other values. Or two combinations of axes, such as
    `[{kernel: new, filesystem: large}, {kernel: old, filesystem: bigalloc}]`.
    """
    expect: Annotated[Any, WithJsonSchema({"anyOf": [{"enum": list(WORDS)}, _BOUNDS]})]
    """A word, or a range of the ratio, the scaling or the value."""
    margin: Annotated[float, read(values.margin), WithJsonSchema(AMOUNT)] = 0.05
    """The difference that still counts as the same, such as `10%`."""
    published: Text = ""
    """The publication's own figure, in words."""
    since: Text = ""
    """What is known to have changed since the publication. The report shows it with the verdict."""
    needs: Requirements = Field(default_factory=Requirements)
    """What a target must have for this claim."""


class Figure(Section):
    """A chart in the report."""

    title: Text
    workload: Text = ""
    metric: Texts = Field(default=[], exclude=True)
    metrics: Texts = []
    x: Text = "filesystem"
    """The axis along the bottom."""
    series: Text | None = None
    """A line or bar for each value of this axis."""
    panels: Texts = []
    """At most two axes: rows, then columns."""
    where: dict[str, Choices] = {}
    published: Annotated[Any, WithJsonSchema({"type": ["string", "array"], "items": {"type": "object"}})] = []
    """The publication's values, drawn beside ours: rows such as `{filesystem: xfs, bandwidth: 2.4 GB/s}`, or
    the path of a CSV file with such columns."""
    linear: Truth = False
    """Also draws perfect scaling."""
    log: Truth = False
    """Makes the metric's scale logarithmic."""
