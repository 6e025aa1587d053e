"""Entry point for `python -m holotf`."""

from holotf.cli import main

main()
