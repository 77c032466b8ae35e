"""Text for people to read: other people's made safe to show, and counts."""

import re

# Control codes; line separators; the embeddings, overrides and isolates, which reorder the text
# after them; and what UTF-8 or XML cannot hold. Spaces and joiners are parts of people's words.
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u206f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Return the text with escapes for control characters and for bytes that are not UTF-8."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def quoted(name: str) -> str:
    """Return a name for a log or an error. Unlike `repr`, it leaves spaces and joiners alone."""
    return "'" + printable(name.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def encodable(text: str) -> str:
    """Return the text with escapes for what UTF-8 cannot hold, as in a stream's name."""
    return text.encode(errors="backslashreplace").decode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def place_of(bit: int, sample_bits: int | None) -> str:
    """Return a position in words: in samples if they are wider than a bit."""
    return f"sample {bit // sample_bits:,}" if sample_bits and sample_bits > 1 else f"bit {bit:,}"
