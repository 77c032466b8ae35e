"""Text for people to read: other people's made safe to show, and counts."""


def printable(text: str) -> str:
    """Return the text with escapes for control characters and for bytes that are not UTF-8."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def encodable(text: str) -> str:
    """Return the text with escapes for what UTF-8 cannot hold, as in a stream's name."""
    return text.encode(errors="backslashreplace").decode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def place_of(bit: int, sample_bits: int | None) -> str:
    """Return a position in words: in samples if they are wider than a bit."""
    return f"sample {bit // sample_bits:,}" if sample_bits and sample_bits > 1 else f"bit {bit:,}"
