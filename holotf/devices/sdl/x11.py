"""Properties of the X server that SDL does not report."""

import ctypes
from contextlib import suppress
from ctypes import POINTER, byref, c_char_p, c_int, c_ulong, c_void_p
from functools import cache


@cache
def get_desktop_problem() -> str | None:
    """Return why this desktop cannot show pixel-exact output, or None if it can."""
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype, xlib.XDefaultRootWindow.restype, xlib.XGetAtomName.restype = c_void_p, c_ulong, c_char_p
    display = c_void_p(xlib.XOpenDisplay(None))
    try:
        if _is_xwayland(xlib, display):
            return "This desktop is XWayland, which may rescale or move the pattern: log in to an X11 session."
        if (depth := xlib.XDefaultDepth(display, xlib.XDefaultScreen(display))) != 24:
            return f"This desktop has {depth}-bit colour, which alters the pattern's values: set it to 24 bits."
        return None
    finally:
        xlib.XCloseDisplay(display)


def _is_xwayland(xlib: ctypes.CDLL, display: c_void_p) -> bool:
    """Detect XWayland by its extension (since 23.1), or by its monitor names, XWAYLAND0 and so on (before that)."""
    if xlib.XQueryExtension(display, b"XWAYLAND", byref(c_int()), byref(c_int()), byref(c_int())):
        return True
    with suppress(OSError):  # libXrandr is optional
        xrandr, count = ctypes.CDLL("libXrandr.so.2"), c_int()
        xrandr.XRRGetMonitors.restype = POINTER(c_ulong)  # a monitor's first field is the atom of its name
        monitors = xrandr.XRRGetMonitors(display, c_ulong(xlib.XDefaultRootWindow(display)), True, byref(count))
        return count.value > 0 and xlib.XGetAtomName(display, c_ulong(monitors[0])).startswith(b"XWAYLAND")
    return False
