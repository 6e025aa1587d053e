"""The paper's experiment and the lessons, independent of the user interface."""
