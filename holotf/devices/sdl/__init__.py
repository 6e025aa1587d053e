"""Pixel-exact windows, using SDL.

SDL runs only in child processes (`survey` and `canvas`): macOS requires windows on a main thread, SDL's list of
monitors becomes stale, and a crash in SDL must not terminate the dashboard.
"""
