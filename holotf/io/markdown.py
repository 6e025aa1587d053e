"""Removal of Markdown markup from a table that was pasted from notes or a chat."""

import re

FENCE = re.compile(r"\s*(```|~~~)")
RULE = re.compile(r"[\s|:+=]*(-{2,}|={3,})[-\s|:+=]*")
BULLET = re.compile(r"\s*[-*•]\s+")
ORDINAL = re.compile(r"\s*(\d{1,9})[.):]\s+")
INDEX_HEADER = re.compile(r"\s*(#|n|no|nr|id|index|number|spot|trap)\.?[\s,;]+[xy]\b", re.IGNORECASE)


def strip_markdown(lines: list[str]) -> list[str]:
    """Strip code fences, prose outside them, table rules and list markers from `lines`, keeping the line count."""
    fences = [index for index, line in enumerate(lines) if FENCE.match(line)]
    inside = range(fences[0], fences[-1]) if len(fences) > 1 else range(len(lines))
    lines = [
        "" if FENCE.match(line) or RULE.fullmatch(line) or (index not in inside and _is_prose(line)) else line
        for index, line in enumerate(lines)
    ]
    ordinals = [int(match[1]) for line in lines if (match := ORDINAL.match(line))]
    # NumPy writes an integer-valued float as "1.", so list markers must be consecutive and have no column heading.
    is_numbered = ordinals == list(range(1, len(ordinals) + 1)) and not any(map(INDEX_HEADER.match, lines))
    row_count = sum(bool(re.match(r"[\s\-+−*•]*[\d.]", line)) for line in lines)
    for marker in (ORDINAL, BULLET) if is_numbered else (BULLET,):
        if sum(bool(marker.match(line)) for line in lines) >= row_count:  # else a minus sign or a number
            lines = [line[marker_match.end() :] if (marker_match := marker.match(line)) else line for line in lines]
    return lines


def _is_prose(line: str) -> bool:
    return len(re.findall(r"[^\W\d]{2,}", line)) > len(re.findall(r"[\d.]*\d", line))
