"""The JSON Schema that editors check a study against. `make docs` writes it."""

from typing import Any

from ...module_utils.filesystems import FILESYSTEMS
from ...module_utils.layers import LAYERS
from ...module_utils.tools import TOOLS
from . import schema
from .model import SCALES


def json_schema() -> dict[str, object]:
    """The schema accepts only the usual spelling of each word. fsrig accepts more, and checks more."""
    whole = _without_titles(schema.StudyFile.model_json_schema())
    definitions, keys = whole["$defs"], whole["properties"]
    definitions["Workload"]["properties"]["tool"] = {"enum": sorted(TOOLS)}
    for place in ("under", "over"):
        names = {"enum": [name for name, layer in LAYERS.items() if layer.place == place]}
        a_layer = {"anyOf": [names, {"type": "object", "propertyNames": names}]} if names["enum"] else False
        definitions["Filesystem"]["properties"][place]["items"] = a_layer
    a_type = {"enum": list(FILESYSTEMS)}
    a_recipe = {"anyOf": [{"$ref": "#/$defs/Filesystem"}, a_type, {"type": "null"}]}
    by_name = {"type": "object", "additionalProperties": a_recipe}
    keys["filesystems"] = {"anyOf": [by_name, {"type": "array", "items": a_type}, a_type]}
    keys["kernels"]["additionalProperties"] = {"anyOf": [{"$ref": "#/$defs/Kernel"}, {"type": "null"}]}
    changes = {"type": "object", "properties": {key: keys[key] for key in schema.SCALED}}
    for name in ("Filesystem", "Kernel", "Workload", "Host", "MetricDefinition", "Claim", "Requirements"):
        definitions[f"{name}Changes"] = _as_overlay(definitions[name])
    definitions["Scale"] = _as_overlay(changes | {"additionalProperties": False})
    keys["scales"] = {
        "description": keys["scales"]["description"],
        "type": "object",
        "properties": {name: {"anyOf": [{"$ref": "#/$defs/Scale"}, {"type": "null"}]} for name in SCALES},
        "additionalProperties": False,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fsrig study",
        **whole,
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
    }


def _without_titles(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {
        key: _without_titles(it) for key, it in node.items() if not (key == "title" and isinstance(it, str))
    }


def _as_overlay(node: Any) -> Any:
    """In a scale nothing is required, and null removes a key."""
    if not isinstance(node, dict):
        return node
    found = {key: value for key, value in node.items() if key not in ("required", "default")}
    if "$ref" in found:
        found["$ref"] += "Changes"
    if "anyOf" in found:
        found["anyOf"] = list(map(_as_overlay, found["anyOf"]))
    if "properties" in found:
        found["properties"] = {key: _or_null(value) for key, value in found["properties"].items()}
    if isinstance(found.get("additionalProperties"), dict):
        found["additionalProperties"] = _or_null(found["additionalProperties"])
    return found


def _or_null(node: Any) -> Any:
    return {"anyOf": [_as_overlay(node), {"type": "null"}]}
