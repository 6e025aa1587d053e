"""Opening, calling and closing slmsuite's drivers, for SLMs and cameras alike."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from holotf.errors import HolotfError

MISSING_DRIVERS_MESSAGE = "This device needs slmsuite's drivers: in holotf's checkout, run pip install \".[hardware]\"."
LOGGED_FAILURES = ("Santec error", "Failed to load LUT")  # slmsuite logs these errors instead of raising
MAX_CAUSE_LENGTH = 200  # characters of a driver's message to quote in a one-sentence error


class FailureHandler(logging.Handler):
    """A logging handler that raises RuntimeError for the messages in LOGGED_FAILURES."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING and (message := record.getMessage()).startswith(LOGGED_FAILURES):
            raise RuntimeError(message)


def has_drivers() -> bool:
    """Return whether slmsuite is installed."""
    return find_spec("slmsuite") is not None


@contextmanager
def translate_driver_errors(action: str) -> Iterator[None]:
    """Convert any driver exception to a HolotfError that names `action`, and silence warnings of missing SDKs."""
    logger = logging.getLogger("slmsuite.hardware.slms")
    logger.addHandler(handler := FailureHandler())
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except HolotfError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".")[:MAX_CAUSE_LENGTH] or type(error).__name__
        raise HolotfError(f"Cannot {action} ({cause}): check its cable and its vendor's software.") from error
    finally:
        logger.removeHandler(handler)


def import_driver(module_name: str) -> Any:
    """Import `module_name` from slmsuite.hardware. Call this inside `translate_driver_errors`."""
    if not has_drivers():
        raise HolotfError(MISSING_DRIVERS_MESSAGE)
    if "slmsuite" not in sys.modules:  # the first import enables logging to the console
        import_module("slmsuite").configure_logging(None)
    return import_module(f"slmsuite.hardware.{module_name}")


def create_driver(driver_class: type, overrides: dict[str, Any], *arguments: Any, **options: Any) -> Any:
    """Return an instance of `driver_class` with the methods in `overrides` replaced. The caller must close it."""
    # slmsuite's __del__ closes the vendor's library again, and with it any driver that was opened since.
    subclass: Any = type(driver_class.__name__, (driver_class,), {"__del__": lambda _: None, **overrides})
    driver = subclass.__new__(subclass)
    try:
        driver.__init__(*arguments, **options)
    except BaseException:
        close_driver(driver)
        raise
    return driver


def close_driver(driver: Any) -> None:
    """Close `driver`, ignoring any error."""
    with suppress(HolotfError), translate_driver_errors("close the device"):
        driver.close()
