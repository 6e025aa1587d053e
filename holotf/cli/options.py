"""Argument parsing and message output shared by the commands."""

import argparse
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

from holotf.bench import PRESETS
from holotf.bench.colours import PER_CHANNEL_OPTIONS, POWERS
from holotf.bench.precedence import CALIBRATION_OPTIONS, LIGHT_OPTIONS
from holotf.bench.zernike import TERMS
from holotf.errors import HolotfError, HolotfWarning, OptionError
from holotf.io.json_output import encode_json
from holotf.options import Option, get_options
from holotf.planning.method import Method
from holotf.planning.settings import OPTIONS
from holotf.targets.pictures import Pictures

ARGUMENT_OVERRIDES: dict[str, dict[str, Any]] = {
    "window": {"nargs": 4, "metavar": ("LEFT", "TOP", "WIDTH", "HEIGHT")},
    "distance": {"action": "append", "metavar": "METRES"},
    "beam_centre": {"nargs": 2, "metavar": ("X", "Y")},
    "shape_centre": {"nargs": 2, "metavar": ("X", "Y")},
    "focal_length": {"metavar": "MM"},
    "start": {"metavar": "smooth|random|FILE"},
    "beam_pitch": {"metavar": "UM"},
    "beam_offset": {"nargs": 2, "metavar": ("X", "Y")},
    "crosstalk": {"type": lambda text: [parse_number(part) for part in text.split(",")], "metavar": "PIXELS[,Y]"},
    "text": {"metavar": "STRING"},
}

Options = argparse._ActionsContainer  # a parser, or a group of its options


def format_flag(name: str) -> str:
    """Return the flag for keyword `name`: "beam_pitch" gives "--beam-pitch"."""
    return "--" + name.replace("_", "-")


def print_message(message: object) -> None:
    """Write `message` to stderr as one line. An OptionError names its command-line flag."""
    text = f"{format_flag(message.option)} {message.reason}" if isinstance(message, OptionError) else message
    print(f"holotf: {text}", file=sys.stderr)


def print_json(value: object) -> None:
    """Write `value` to stdout as JSON."""
    print(encode_json(value).decode())


@contextmanager
def print_warnings() -> Iterator[None]:
    """Print warnings, and every repeat of a HolotfWarning, through `print_message`."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", HolotfWarning)
        warnings.showwarning = lambda message, *_, **__: print_message(message)
        yield


class StoreLastAction(argparse.Action):
    """Store an option's last value, and warn if it replaces an earlier one. Per-channel options accumulate."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, name: str | None = None) -> None:
        if name and getattr(namespace, self.dest) is not self.default:
            if self.dest in PER_CHANNEL_OPTIONS:  # repeated values are one per colour channel
                earlier = getattr(namespace, self.dest)
                values = [*(earlier if isinstance(earlier, list) else [earlier]), values]
            else:
                print_message(f"{name} is given twice, and only the last is used.")
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """An argument parser that disallows abbreviations, and raises HolotfError instead of exiting."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords, allow_abbrev=False)
        self.register("action", None, StoreLastAction)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # as in Python 3.14, so that -2mm parses as a value

    def error(self, message: str) -> NoReturn:
        raise HolotfError(message)


def add_panel_options(command: Parser) -> Options:
    """Add the "panel" and "calibration" option groups to `command`, and return the "panel" group."""
    calibration, panel = command.add_argument_group("calibration"), command.add_argument_group("panel")
    panel.add_argument("--slm", metavar="NAME", help=f"A preset: {', '.join(PRESETS)}.")
    panel.add_argument("--bench", metavar="FILE", help="A saved bench: panel, light and calibration.")
    calibration.add_argument("--flatness", metavar="FILE", help="The vendor's correction: a picture, .npy or CSV.")
    calibration.add_argument("--lut", metavar="FILE", help="A look-up table that the driver does not apply itself.")
    calibration.add_argument(
        "--response", metavar="FILE", help="Each grey's measured phase: radians, or as its heading says."
    )
    help_text = f"The wavefront error to correct, in waves RMS; once for each of {', '.join(TERMS)}."
    calibration.add_argument(
        "--zernike", action="append", type=_parse_zernike_term, metavar="NAME=WAVES", help=help_text
    )
    add_settings(calibration, CALIBRATION_OPTIONS)
    return panel


def add_illumination_options(command: Parser) -> None:
    """Add the "light" option group, which describes the incident beam, to `command`."""
    group = command.add_argument_group("light")
    group.add_argument("--beam", metavar="FILE", help="A camera's frame of the beam: an image, .npy or text matrix.")
    add_settings(group, LIGHT_OPTIONS)


def add_colour_options(command: Parser) -> None:
    """Add the "colour" option group to `command`."""
    colour = command.add_argument_group("colour", "Give --wavelength three times, red first; or --bench three times.")
    colour.add_argument("--power", nargs=3, type=parse_number, metavar=("RED", "GREEN", "BLUE"), help=POWERS.help)


def add_picture_options(command: Parser) -> None:
    """Add every option for computing a picture's hologram to `command`."""
    add_settings(command.add_argument_group("target"), get_options(Pictures))
    add_settings(command.add_argument_group("method"), get_options(Method))
    add_settings(add_panel_options(command), select_options(("size", "pitch")))
    add_illumination_options(command)
    add_colour_options(command)


def select_options(names: Iterable[str]) -> dict[str, Option]:
    """Return the entries of OPTIONS for `names`."""
    return {name: OPTIONS[name] for name in names}


def add_settings(group: Options, options: Mapping[str, Option], show_defaults: bool = True) -> None:
    """Add a flag to `group` for each of `options`. With `show_defaults`, its help text states its default."""
    for name, option in options.items():
        keywords: dict[str, Any] = {"help": option.help}
        if option.kind is bool:
            keywords |= {"action": "store_true", "default": None}
        else:
            keywords["type"] = str if option.kind is str else parse_number
            keywords["metavar"] = "|".join(map(str, option.choices)) or ("N" if option.kind is int else "X")
            keywords |= {"type": _parse_size, "metavar": "WxH"} if name == "size" else ARGUMENT_OVERRIDES.get(name, {})
            if show_defaults and (default := option.default) not in (None, ()):
                keywords["help"] += f" Default: {'x'.join(map(str, default)) if name == 'size' else default}."
        group.add_argument(format_flag(name), **keywords)


def parse_number(text: str) -> int | float | str:
    """Parse `text` as a number, or return it unchanged, so that validation can report the option's range."""
    try:
        return int(text) if re.fullmatch(r"[-+]?\d+", text) else float(text)
    except ValueError:
        return text


def _parse_zernike_term(text: str) -> tuple[str, object]:
    name, _, waves = text.partition("=")
    return name, parse_number(waves)


def _parse_size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)[xX×](\d+)", text)):
        raise argparse.ArgumentTypeError(f"must be WIDTHxHEIGHT, {OPTIONS['size'].describe_accepted()}, not {text!r}.")
    return int(sides[1]), int(sides[2])
