"""A labelled window on the main screen, for trying holotf with no SLM."""

from PIL import Image, ImageDraw

from holotf.bench import Bench
from holotf.devices.displays import displays
from holotf.devices.projector import DisplayConfig
from holotf.devices.window import Window
from holotf.errors import HolotfError

BANNER_WIDTH, BANNER_HEIGHT = 560, 40
BANNER_COLOUR = "#ffc400"
SCREEN_FRACTION = 0.85  # leaves room for a title bar and a task bar


class Preview(Window):
    """A projector that shows the pattern under a banner, in an ordinary window."""

    noun = "the preview window"
    preview = True
    offset = 0, BANNER_HEIGHT

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        if display_config.display is not None or display_config.offset != (None, None):
            raise HolotfError("The preview window opens on the main screen, so it takes no display and no offset.")
        super().__init__(bench, display_config)
        self._open_window("holotf preview (not an SLM)", self._draw_banner(displays()[0].size), None)

    @property
    def location(self) -> str:
        return "in the preview window, not on an SLM"

    def _draw_banner(self, screen: tuple[int, int]) -> Image.Image:
        """Return the backdrop: a banner above the hologram's area, cropped to fit `screen`."""
        width = min(max(self.size[0], BANNER_WIDTH), int(SCREEN_FRACTION * screen[0]))
        height = min(self.size[1] + BANNER_HEIGHT, int(SCREEN_FRACTION * screen[1]))
        is_cropped = width < self.size[0] or height < self.size[1] + BANNER_HEIGHT
        backdrop = Image.new("RGB", (width, height), BANNER_COLOUR)
        label = f"PREVIEW, not an SLM{' (cropped to fit)' if is_cropped else ''}. Esc closes it."
        ImageDraw.Draw(backdrop).text((12, BANNER_HEIGHT // 2), label, fill="black", anchor="lm", font_size=22)
        return backdrop
