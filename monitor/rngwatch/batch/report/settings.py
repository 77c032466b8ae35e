"""A run's settings in words that need no manual."""

from collections.abc import Mapping

_WORDS = {
    "sources": "Where the units were heard",
    "for": "Planned length of the test",
    "for_bits": "Bits planned from each unit",
    "false_failure": "Greatest chance of failing a good unit",
    "smallest_bias": "Smallest bias or fault that a pass rules out",
    "bits_needed": "Bits that a pass takes",
    "max_loss": "Share of messages that may be lost",
    "max_downtime": "Total silence allowed",
    "silence_timeout": "Pause that counts as silence",
    "min_rate": "Lowest rate allowed",
    "budget": "Healthy bits for each false alarm, at least",
    "depth": "Earlier bits that the context tree looks at",
    "window": "Bits that the context tree remembers",
    "exact": "The context tree saw every bit",
    "min_entropy": "Claimed min-entropy, in bits a sample",
    "baseline": "Known-good reference",
    "drift": "Drift allowed from the reference, in percent",
    "fail_on": "Mildest alarm that fails",
    "only_listed_devices": "Unlisted devices were refused",
    "format": "Format of the data",
    "bits": "Bits in a sample",
    "mask": "Higher bits were dropped",
    "shift": "Low bits dropped from each value",
    "range": "Range of the values",
    "word_bits": "Bits in a stored word",
    "bit_order": "Order of the bits in a byte",
    "byte_order": "Order of the bytes in a word",
    "leading_zeros": "Leading zeros of numbers",
    "column": "Column that holds the data",
    "field": "Field that holds the data",
    "device_field": "Field that names the unit",
    "sequence_field": "Field that numbers the messages",
    "sequence_bytes": "Bytes that number each message",
    "alpha": "Chance that a health test fires on a good sample",
}


def rows(settings: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the settings in words, with one row for sources and streams that are set alike.

    >>> rows({"for a": "bits: 8", "for b": "bits: 12", "for c": "bits: 8"})
    [('Settings for a, c', 'bits: 8'), ('Settings for b', 'bits: 12')]
    """
    common, alike = [], dict[str, list[str]]()
    for key, value in settings.items():
        if key.startswith("for "):
            alike.setdefault(value, []).append(key.removeprefix("for "))
        else:
            common.append(in_words(key, value))
    return common + [(f"Settings for {', '.join(names)}", text) for text, names in alike.items()]


def in_words(key: str, value: str) -> tuple[str, str]:
    """Return a setting's title and its value.

    >>> in_words("false_failure", "1e-06")
    ('Greatest chance of failing a good unit', '1 in 1,000,000')
    """
    if key == "false_failure":
        value = f"1 in {1 / float(value):,.0f}" if float(value) >= 1e-12 else value
    elif key in ("budget", "for_bits", "window"):
        value = f"{float(value):,.0f}" if float(value) < 1e24 else value
    elif value == "True":
        value = "yes"
    return _WORDS.get(key, key), value
