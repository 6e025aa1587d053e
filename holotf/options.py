"""Option validation with pydantic, whose errors are translated into one-sentence messages.

A field annotated with an `Option` is validated against it whatever the value's source. Every interface takes the
field's label, help text and range from that `Option`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields, replace
from functools import cached_property, wraps
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform, get_args

import numpy as np
import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, Strict, TypeAdapter, ValidationError

from holotf.errors import HolotfError, OptionError
from holotf.units import normalise_length

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    """The accepted values, label and help text of one setting."""

    label: str
    help: str
    kind: type
    limits: tuple[float, float] | None = None
    choices: tuple[Any, ...] = ()
    count: tuple[int, int] | None = None  # minimum and maximum number of values, for a sequence
    default: Any = None  # the field's default, or a typical value if the field defaults to None
    length: bool = False  # whether each number may instead be a length, such as "2mm"

    def describe_accepted(self) -> str:
        if self.choices:
            return "one of " + ", ".join(map(str, self.choices))
        if self.limits is None:
            return {bool: "true or false", str: "text"}[self.kind]
        noun = "whole number" if self.kind is int else "number"
        span = "from {:.10g} to {:.10g}".format(*self.limits)
        if self.count is None:
            return f"a {noun} {span}" + ", or a length such as 2mm" * self.length
        return f"{' to '.join(map(str, sorted(set(self.count))))} {noun}s {span}" + ", or lengths" * self.length

    def validate_value(self, name: str, value: Any) -> Any:
        """Return `value` converted to built-in types, or raise OptionError for the option `name`."""
        try:
            return self._adapter.validate_python(value)
        except ValidationError:
            raise OptionError(name, f"must be {self.describe_accepted()}, not {value!r:.60}.") from None

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        low, high = self.limits or (None, None)
        item_type: Any = Annotated[self.kind, Strict(), Field(ge=low, le=high), BeforeValidator(_to_builtin)]
        if self.choices:  # a Literal alone would accept True as 1
            choice_type: Any = Literal[self.choices]
            item_type = Annotated[item_type, AfterValidator(TypeAdapter(choice_type).validate_python)]
        if self.length:
            item_type = item_type | Annotated[str, BeforeValidator(normalise_length)]
        if self.count is None:
            return TypeAdapter(item_type)
        lengths = Field(min_length=self.count[0], max_length=self.count[1])
        return TypeAdapter(Annotated[tuple[item_type, ...], lengths, BeforeValidator(_to_sequence)])

    def __get_pydantic_core_schema__(self, source: Any, handler: pydantic.GetCoreSchemaHandler) -> Any:
        def validate_field(value: Any, info: pydantic.ValidationInfo) -> Any:
            return (
                None
                if value is None and NoneType in get_args(source)
                else self.validate_value(str(info.field_name), value)
            )

        return handler.generate_schema(Annotated[Any, pydantic.PlainValidator(validate_field)])


def _to_builtin(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _to_sequence(value: Any) -> Any:
    return values if isinstance(values := _to_builtin(value), list | tuple) else [values]


def check_number(description: str, value: object, minimum: float, maximum: float, is_integer: bool = False) -> None:
    """Raise HolotfError unless `value` is a number from `minimum` to `maximum`.

    Use this for limits that depend on other input. `description` is the subject of the error message.
    """
    try:
        Option(description, "", int if is_integer else float, (minimum, maximum)).validate_value(description, value)
    except OptionError as error:
        raise HolotfError(str(error)) from None


@dataclass_transform(frozen_default=True)
def validated_dataclass(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass that validates its fields, and raises HolotfError for an invalid one."""
    config = pydantic.ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    model: Any = pydantic.dataclasses.dataclass(cls, frozen=True, config=config)
    initialise = model.__init__

    @wraps(initialise)
    def init_with_validation(self: T, *values: Any, **keywords: Any) -> None:
        with _translate_validation_errors(model):
            initialise(self, *values, **keywords)

    model.__init__ = init_with_validation
    return model


@contextmanager
def _translate_validation_errors(model: Any) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(inner_error := first.get("ctx", {}).get("error"), HolotfError):
            raise inner_error from None
        name = next(iter(first["loc"]), model.__name__)
        name = dict(enumerate(field.name for field in fields(model))).get(name, name)  # type: ignore[arg-type]
        error_messages = {
            "missing": "is missing.",
            "unexpected_keyword_argument": "is an entry that holotf does not know.",
        }
        fallback_message = f"cannot be {first['input']!r:.40}: {first['msg'].replace('Input', 'it')}."
        raise OptionError(f"{name!s:.40}", error_messages.get(first["type"], fallback_message)) from None


def get_options(model: Any) -> Mapping[str, Option]:
    """Return the `Option` of each annotated field of the dataclass `model`, by field name."""
    return {
        field.name: replace(option, default=field.default) if field.default not in (MISSING, None) else option
        for field in fields(model)
        for option in getattr(field.type, "__metadata__", ())
        if isinstance(option, Option)
    }


def get_field_values(instance: Any) -> dict[str, Any]:
    """Return a dataclass's field values by name. Unlike `dataclasses.asdict`, this copies no arrays."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}
