"""What a noisy line can make of a device's id or of a number."""


def could_become(known: str, other: str) -> bool:
    """Whether lost characters, a changed one, or running into other text makes one the other.

    >>> [could_become("unit-7", each) for each in ("unt-7", "uNit-7", "unit5ca3d7c32a", "hub")]
    [True, True, True, False]
    """
    if len(other) == len(known):
        return sum(a != b for a, b in zip(known, other, strict=True)) == 1
    if len(other) < len(known):
        rest = iter(known)
        return all(character in rest for character in other)
    return other[0] == known[0] or other[-1] == known[-1]
