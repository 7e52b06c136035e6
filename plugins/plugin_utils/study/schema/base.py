"""The types of typed values, and the class that every section of a study file extends."""

from collections.abc import Callable, Collection
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema
from pydantic import model_validator as validator
from pydantic_core import PydanticCustomError

from ....module_utils.errors import FsrigError
from ....module_utils.words import suggest
from .. import values
from ..document import is_null
from ..problems import pick

SCALAR = {"type": ["string", "number", "boolean"]}
SCALARS = {"anyOf": [SCALAR, {"type": "array", "items": SCALAR, "minItems": 1}]}
AMOUNT = {"type": ["string", "number"]}
AXIS = {"type": "string", "pattern": r"^\$"}
PAIR = {"type": "array", "minItems": 2, "maxItems": 2}


def read(parse: Callable[[Any], Any]) -> BeforeValidator:
    def validate(value: Any) -> Any:
        try:
            return parse(value)
        except FsrigError as error:
            raise PydanticCustomError("fsrig", "{cause}", {"cause": str(error)}) from None

    return BeforeValidator(validate)


def one_of(words: Collection[str], what: str) -> BeforeValidator:
    return read(lambda value: pick(values.text(value), words, what))


def _words(value: object) -> str:
    return " ".join(map(values.text, values.listed(value)))


Text = Annotated[str, read(values.text), WithJsonSchema(SCALAR)]
Texts = Annotated[list[Text], BeforeValidator(values.listed), WithJsonSchema(SCALARS)]
Words = Annotated[str, read(_words), WithJsonSchema(SCALARS)]
Truth = Annotated[bool, read(values.truth), WithJsonSchema({"type": ["boolean", "string", "integer"]})]
Count = Annotated[int, read(values.count), WithJsonSchema({"type": ["integer", "string"], "minimum": 1})]
Size = Annotated[int, read(values.size), WithJsonSchema(AMOUNT)]
Time = Annotated[float, read(values.seconds), WithJsonSchema(AMOUNT)]
# What these mean depends on the workload's tool, so they are read once that is known.
Choices = Annotated[Any, WithJsonSchema(SCALARS)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @validator(mode="before")
    @classmethod
    def _known_keys(cls, typed: Any) -> Any:
        """A key without a value is as if it were absent. An unknown key gets a hint for its error."""
        if is_null(typed):
            return {}
        if not isinstance(typed, dict):
            return typed
        return {
            key: value if key in cls.model_fields else suggest(key, cls.model_fields) + _comma_hint(value)
            for key, value in typed.items()
            if not (key in cls.model_fields and is_null(value))
        }


def _comma_hint(value: object) -> str:
    return " Inside { }, put quotes around text that holds a comma." if value is None else ""
