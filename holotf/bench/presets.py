"""Presets for commercial panels."""

from holotf.bench.panel import Slm
from holotf.errors import HolotfError

PRESETS = {
    slm.name: slm
    for slm in (
        Slm("forthdd-sxga", "ForthDD SXGA (the paper's)", (1280, 1024), 13.6, 2, "bit-planes"),
        Slm("forthdd-qxga", "ForthDD QXGA", (2048, 1536), 8.2, 2, "1-bit"),
        Slm("holoeye-pluto", "Holoeye PLUTO", (1920, 1080), 8.0, 256, "grey"),
        Slm("holoeye-leto", "Holoeye LETO", (1920, 1080), 6.4, 256, "grey"),
        Slm("holoeye-gaea", "Holoeye GAEA", (4160, 2464), 3.74, 256, "grey"),
        Slm("hamamatsu-x15213", "Hamamatsu X15213", (1272, 1024), 12.5, 256, "grey"),
        Slm("meadowlark-1920", "Meadowlark 1920", (1920, 1200), 8.0, 256, "grey"),
        Slm("meadowlark-1152", "Meadowlark 1152", (1920, 1152), 9.2, 256, "grey"),
        Slm("santec-slm200", "Santec SLM-200", (1920, 1200), 8.0, 1024, "santec"),
        Slm("thorlabs-exulus-hd2", "Thorlabs EXULUS-HD2", (1920, 1200), 8.0, 256, "grey"),
        # DMDs whose mirrors lie on a square lattice; a diamond one would need another model.
        Slm("ti-dlp6500", "TI DLP6500 DMD", (1920, 1080), 7.56, 2, "amplitude"),
        Slm("ti-dlp7000", "TI DLP7000 DMD", (1024, 768), 13.68, 2, "amplitude"),
        Slm("ti-dlp9500", "TI DLP9500 DMD", (1920, 1080), 10.8, 2, "amplitude"),
    )
}

# Panel size to video raster size, for panels that show only the raster's top left (Hamamatsu).
RASTERS = {(1272, 1024): (1280, 1024)}


def get_raster_size(size: tuple[int, int]) -> tuple[int, int]:
    """Return the monitor resolution that a panel of `size` reports, as (width, height)."""
    return RASTERS.get(size, size)


def find_presets_by_size(monitor: tuple[int, int]) -> list[Slm]:
    """Return every preset whose panel or raster size equals `monitor`, (width, height)."""
    return [slm for slm in PRESETS.values() if monitor in (slm.size, get_raster_size(slm.size))]


def find_preset(name: str) -> Slm:
    """Return the preset called `name`, or raise HolotfError."""
    if not (isinstance(name, str) and name in PRESETS):
        raise HolotfError(f"There is no SLM preset called {name!r:.40}: choose one of {', '.join(PRESETS)}.")
    return PRESETS[name]
