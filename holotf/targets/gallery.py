"""The sample pictures; `assets/CREDITS.md` credits them."""

from pathlib import Path

SAMPLES = {
    name: Path(__file__).parents[1] / "assets" / "samples" / f"{name}.png"
    for name in ("cat", "astronaut", "cameraman", "coffee", "rocket")
}
COLOUR_SAMPLES = {
    name: path if name == "cameraman" else path.parents[1] / "colour" / f"{name}.jpg" for name, path in SAMPLES.items()
}
