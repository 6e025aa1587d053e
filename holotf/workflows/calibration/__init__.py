"""Measures a bench with a camera at its replay field.

patterns --camera--> photographs --tile_detection--> AffineCamera --fit--> a bench, and how well it predicts
"""
