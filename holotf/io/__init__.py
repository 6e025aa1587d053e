"""File input and output. The lowest layer: it handles file formats, and has no knowledge of holograms."""
