"""The exceptions and the warning whose messages are written for users."""


class HolotfError(ValueError):
    """Invalid input, or an unavailable device. The message is one sentence that names the cause."""


class OptionError(HolotfError):
    """An invalid value for `option`. Each interface formats the option's name in its own syntax."""

    def __init__(self, option: str, reason: str) -> None:
        super().__init__(option, reason)
        self.option, self.reason = option, reason

    def __str__(self) -> str:
        return f"{self.option} {self.reason}"


class HolotfWarning(UserWarning):
    """Part of the input was ignored."""
