"""The lessons. Each module has one `LESSON`, which defines the holograms to compute and how to present them."""

from holotf.teaching.lessons import covering, elements, faults, frames, levels, optimisers, printed, speckle
from holotf.teaching.lessons.base import create_choice

__all__ = ["LESSONS", "create_choice"]

# Links identify a lesson by its index here, so append new lessons.
LESSONS = (
    elements.LESSON,
    covering.LESSON,
    optimisers.LESSON,
    levels.LESSON,
    speckle.LESSON,
    frames.LESSON,
    printed.LESSON,
    faults.LESSON,
)
