"""Each shipped study's page, from its file. The key `x-manual` there has any further advice."""

from pathlib import Path

import yaml
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study, shipped_studies
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.schema import Source

from . import joined


def citation(source: Source) -> str:
    title = f"[{source.title}]({source.url})" if source.url else f"*{source.title}*"
    return f"Source: {', '.join(filter(None, (*source.authors, title, source.publisher, source.date)))}."


def page(name: str, path: Path) -> str:
    study = load_study(path, "published")
    needs = " It needs a target with DAX." * study.needs.dax
    return joined(
        f"# {name}",
        study.question,
        citation(study.source) if study.source else "",
        f"This page is generated from [the study](../../../studies/{path.name}), which has its scales, "
        f"guesses and deviations.{needs}",
        yaml.safe_load(path.read_text()).get("x-manual", ""),
        "## Claims",
        "\n".join(f"- `{key}`: {claim.says}" for key, claim in study.claims.items()),
    )


def pages() -> dict[str, str]:
    return {f"docs/reference/studies/{name}.md": page(name, path) for name, path in shipped_studies().items()}
