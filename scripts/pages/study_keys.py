"""The page of a study's keys, from the docstrings in study/schema/."""

import inspect

from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import schema
from pydantic.fields import FieldInfo

from . import joined, line, table

HEAD = """# Keys of a study

The [tutorial](../tutorial.md#2-write-a-study) has an example, and [Workloads](workloads.md) the
rules for values and scripts. `fsrig plan FILE` checks a study. Editors show these descriptions
if the file starts with `# yaml-language-server: $schema=study.schema.json`. `make docs` writes
this page from the schema.
"""
SECTIONS: dict[str, type[schema.Section]] = {
    "## Top level": schema.StudyFile,
    "## Filesystems": schema.Filesystem,
    "## Kernels": schema.Kernel,
    "## Programs": schema.Program,
    "## Data": schema.Data,
    "## Workloads": schema.Workload,
    "### metrics": schema.MetricDefinition,
    "### host": schema.Host,
    "## Claims": schema.Claim,
    "## needs": schema.Requirements,
    "## Figures": schema.Figure,
    "## source": schema.Source,
}


def section(heading: str, model: type[schema.Section]) -> str:
    """A key without a docstring explains itself, and is only named."""
    fields = sorted(model.model_fields.items(), key=lambda item: not item[1].is_required())
    rows = [(f"`{key}`", meaning(field)) for key, field in fields if field.description]
    rest = [f"`{key}`" + " (required)" * it.is_required() for key, it in fields if not it.description]
    first, _, more = inspect.cleandoc(model.__doc__ or "").partition("\n\n")
    others = f"Further keys: {', '.join(rest)}." * bool(rest)
    return joined(heading, first, table(["Key", "Meaning"], rows), others, more)


def meaning(field: FieldInfo) -> str:
    text = line(field.description or "")
    if field.is_required():
        return f"{text} Required."
    if isinstance(field.default, str | int | float) and field.default:
        return f"{text} Default: `{str(field.default).lower()}`."
    return text


def page() -> str:
    return joined(HEAD, *(section(heading, model) for heading, model in SECTIONS.items()))
