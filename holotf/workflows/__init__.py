"""Tasks built on the library's entry points: series of holograms, calibration and printing."""
