"""The spatial light modulator (SLM) itself."""

from typing import Annotated

from holotf.bench.encodings import ENCODINGS
from holotf.options import Option, check_number, validated_dataclass

SIMULATED = "simulated"  # pseudo-encoding of an ideal panel, whose file encoding depends on the hologram
MIN_SIDE, MAX_SIDE = 16, 8192
MAX_LEVELS = max(encoding.value_count for encoding in ENCODINGS.values())

SIZE = Option(
    "Size",
    "The panel's width and height in pixels.",
    int,
    limits=(MIN_SIDE, MAX_SIDE),
    count=(2, 2),
    default=(512, 512),
)
PITCH = Option("Pixel pitch, µm", "From one pixel to the next, in µm.", float, limits=(0.1, 1000), default=13.6)
ENCODING = Option("Encoding", "How a real panel reads its pixels.", str, choices=(SIMULATED, *ENCODINGS))


@validated_dataclass
class Slm:
    """A spatial light modulator's panel.

    Args:
        name: The identifier, such as a key of `PRESETS`.
        label: The name shown to users.
        size: (width, height), in pixels.
        pitch: The pixel pitch, in µm.
        levels: The maximum number of phase levels.
        encoding: How pixels encode levels: "grey", "1-bit", "bit-planes", "santec", "amplitude" or "simulated".
    """

    name: str
    label: str
    size: Annotated[tuple[int, int], SIZE]
    pitch: Annotated[float, PITCH]
    levels: Annotated[int, Option("Levels", "The most that it has.", int, limits=(2, MAX_LEVELS))]
    encoding: Annotated[str, ENCODING]

    def __post_init__(self) -> None:
        check_number(f"The levels of a {self.encoding} panel", self.levels, 2, self.value_count, is_integer=True)

    @classmethod
    def simulated(cls, size: tuple[int, int] = SIZE.default, pitch: float = PITCH.default) -> "Slm":
        """Return an ideal panel of `size` (width, height) in pixels, and `pitch` in µm."""
        return cls(SIMULATED, "Simulated panel", size, pitch, MAX_LEVELS, SIMULATED)

    @classmethod
    def custom(cls, size: tuple[int, int], pitch: float, encoding: str) -> "Slm":
        """Return a real panel of `size` (width, height) and `pitch` µm, with every level that `encoding` supports."""
        return cls("custom", "Custom panel", size, pitch, ENCODINGS[encoding].value_count, encoding)

    @property
    def is_simulated(self) -> bool:
        return self.encoding == SIMULATED

    @property
    def value_count(self) -> int:
        """The number of device values that a pixel can take."""
        return MAX_LEVELS if self.is_simulated else ENCODINGS[self.encoding].value_count

    @property
    def default_levels(self) -> int:
        """The default level count: `levels` for a real panel, and 2 for a simulated one, as in the paper."""
        return 2 if self.is_simulated else self.levels

    @property
    def has_binary_pixels(self) -> bool:
        """Whether a pixel is sent as a bit, with no grey values to calibrate."""
        return self.value_count == 2

    @property
    def switches_amplitude(self) -> bool:
        """Whether the panel is a DMD or a transparency, whose pixels are off at a phase of 0 and on at π."""
        return not self.is_simulated and ENCODINGS[self.encoding].amplitude

    @property
    def level_names(self) -> tuple[str, str]:
        """The names of the black and white levels of a binary panel."""
        return ("dark", "lit") if self.switches_amplitude else ("0", "π")

    @property
    def supports_frames(self) -> bool:
        """Whether the panel can time-multiplex binary frames faster than the eye resolves."""
        return self.is_simulated or self.has_binary_pixels


def format_size(size: tuple[int, ...]) -> str:
    """Format `size`, (width, height), as in "1920×1080"."""
    return "×".join(map(str, size))
