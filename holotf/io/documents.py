"""The format shared by recipes and bench files: versioned JSON, with images embedded as base64 PNG."""

import base64
import io
import json
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from holotf.errors import HolotfError
from holotf.io.images import encode_image, open_image


class Format(NamedTuple):
    """One kind of versioned JSON document, with its serialiser and parser."""

    noun: str  # the document's name in error messages
    version_key: str
    version: int  # the latest supported

    def add_version(self, entries: dict[str, Any]) -> dict[str, Any]:
        return {self.version_key: self.version, **entries}

    def serialise_document(self, document: dict[str, Any]) -> bytes:
        """Return `document` as JSON. Two-dimensional uint8 or uint16 arrays are embedded as greyscale PNG."""
        return json.dumps(document, indent=2, allow_nan=False, default=_from_numpy).encode() + b"\n"

    def parse_document(self, content: bytes | str) -> object:
        try:
            return json.loads(content, object_pairs_hook=self._build_object)
        except HolotfError:
            raise
        except json.JSONDecodeError as error:
            location_text = f"line {error.lineno}, column {error.colno}"
            raise HolotfError(
                f"The {self.noun} is damaged: it is not valid JSON at {location_text} ({error.msg})."
            ) from error
        except (ValueError, RecursionError) as error:
            raise HolotfError(f"The {self.noun} is damaged: it is not valid JSON.") from error

    def _build_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Build an object from `pairs`, rejecting duplicate keys, of which `json` would silently keep the last."""
        if len(entries := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise HolotfError(f"The {self.noun} has the key {key!r:.40} twice: keep one.")
        return entries

    def validate_version(self, document: object) -> tuple[int, dict[str, Any]]:
        """Return a document's version, and its other entries."""
        entries = dict(document) if isinstance(document, dict) else {}
        version = entries.pop(self.version_key, None)
        if type(version) is not int or version < 1:
            raise HolotfError(f'This is not a {self.noun}: it lacks "{self.version_key}": {self.version}.')
        if version > self.version:
            raise HolotfError(f"The {self.noun} comes from a newer holotf: upgrade holotf to read it.")
        return version, entries


def is_embedded(entry: object) -> bool:
    """Return whether `entry` is a base64 PNG string."""
    return isinstance(entry, str) and entry.startswith("iVBORw0KGg")  # PNG's signature


def decode_embedded_picture(text: str, description: str) -> np.ndarray:
    """Decode the base64 PNG `text` to uint8 or uint16. `description` is the subject of any error message."""
    try:
        with open_image(io.BytesIO(base64.b64decode(text)), ("PNG",)) as image:
            grey, pixels = image.mode in ("L", "I;16"), np.asarray(image)
    except (ValueError, TypeError) as error:
        if isinstance(error.__cause__, MemoryError):
            raise
        raise HolotfError(f"{description} is not a base64 PNG.") from error
    if not grey:
        raise HolotfError(f"{description} is not a grey picture.")
    return pixels


def _from_numpy(value: np.ndarray | np.generic) -> object:
    if value.ndim < 2:
        return value.tolist()
    return base64.b64encode(encode_image(Image.fromarray(np.asarray(value)), compress_level=1)).decode()
