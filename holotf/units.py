"""Parsing and formatting of lengths with units, such as "100um" or "-2.5 mm"."""

import re

UNITS = {"nm": 1e-6, "um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3}  # in mm
UNIT_ALIASES = {"µm": "um", "μm": "um", "micron": "um", "microns": "um"}
LENGTH = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*([a-zµμ]+)\s*", re.ASCII)

Extent = float | str  # a fraction of the replay field, or a length


def parse_unit(text: str) -> str | None:
    """Return the key of `UNITS` that `text` names, directly or by an alias, or None."""
    return unit if (unit := UNIT_ALIASES.get(text, text)) in UNITS else None


def normalise_length(text: object) -> str:
    """Return the length `text` in canonical form, such as "100um", or raise ValueError."""
    match = LENGTH.fullmatch(text.replace("−", "-")) if isinstance(text, str) and len(text) < 40 else None
    if not (match and (unit := parse_unit(match[2]))):
        raise ValueError(f"{text!r} is no length")
    return f"{float(match[1]):.12g}{unit}"


def to_millimetres(length: str) -> float:
    """Convert a length such as "100um" to mm."""
    number, unit = re.split(r"(?=[a-z]+$)", normalise_length(length), maxsplit=1)
    return float(number) * UNITS[unit]


def format_length(mm: float) -> str:
    """Format `mm` to three significant figures, in µm, mm or m according to its magnitude."""
    number, unit = (mm * 1e3, "µm") if 0 < abs(mm) < 0.9995 else (mm / 1e3, "m") if abs(mm) >= 999.5 else (mm, "mm")
    return f"{number:.3g} {unit}".replace("-", "−")
