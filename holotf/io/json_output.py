"""Serialisation of metrics as standard JSON."""

from pydantic_core import to_json


def encode_json(value: object, indent: int | None = None) -> bytes:
    """Return `value` as ASCII JSON, with null for NaN and infinity, which JSON cannot represent."""
    return to_json(value, indent=indent, inf_nan_mode="null", ensure_ascii=True)
