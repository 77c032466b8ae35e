"""Other people's text, made safe to show."""


def printable(text: str) -> str:
    """With escapes for control characters, and for the bytes of a name that is not UTF-8."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def encodable(text: str) -> str:
    """With escapes for what UTF-8 cannot hold, as in the name of a stream."""
    return text.encode(errors="backslashreplace").decode()
