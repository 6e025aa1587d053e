"""A file that a tab was given, as the value of a control."""

import hashlib
import io
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from holotf.errors import HolotfError
from holotf.io.pictures import Picture

Content = bytes | np.ndarray | Picture | tuple[Picture, ...]  # the last is a recipe's red, green and blue


@dataclass(frozen=True)
class Upload:
    """A link carries only the digest and the name, so in another tab there is no content."""

    kind: str
    digest: str
    name: str
    content: Any = field(default=None, compare=False, repr=False)  # bytes, or what was read from them

    @classmethod
    def of(cls, kind: str, name: str, content: Content) -> "Upload":
        pictures = content if isinstance(content, tuple) else (content,)
        parts = [
            part for each in pictures for part in ((each.grey, each.opacity) if isinstance(each, Picture) else (each,))
        ]
        raw = b"".join(part if isinstance(part, bytes) else part.tobytes() for part in parts if part is not None)
        return cls(kind, hashlib.sha256(raw).hexdigest()[:12], name, content)

    @classmethod
    def from_link(cls, kind: str, text: str) -> "Upload | None":
        found = re.fullmatch(r"upload:([0-9a-f]{12}):(.*)", text, re.DOTALL)
        return cls(kind, found[1], found[2]) if found else None

    def __str__(self) -> str:
        return f"upload:{self.digest}:{self.name}"

    @property
    def label(self) -> str:
        return f"{self.name} (missing)" if self.content is None else self.name

    def read(self) -> Any:
        """Return what was read, or the file as a stream with its name."""
        if self.content is None:
            raise HolotfError(
                f"This tab does not have the {self.kind} “{self.name}”, and a link cannot carry it: "
                "upload it again, or choose something else."
            )
        return named(self.content, self.name) if isinstance(self.content, bytes) else self.content


def named(content: bytes, name: str) -> io.BytesIO:
    stream = io.BytesIO(content)
    stream.name = name
    return stream
