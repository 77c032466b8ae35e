"""Finds streams by what people type: parts of their names, and their states."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")

_SHORTEST_LABEL = 3  # letters of a state, or each "e" in a name would find all that are healthy


def search(
    text: str,
    items: Iterable[Item],
    name: Callable[[Item], str],
    labels: Callable[[Item], Iterable[str]] = lambda _: (),
) -> list[Item]:
    """Return the items with each word in their name, or at the start of a label, the best first.

    The best is the name as typed, and then those in which no number is only a part of another.

    >>> search("RACK 3", ["rack 13", "Räck 3/a", "shelf 3", "rack 3"], str)
    ['rack 3', 'Räck 3/a', 'rack 13']
    """
    phrase = _folded(text)
    if not (words := phrase.split()):
        return list(items)
    whole = [_whole_numbers(each) for each in {phrase, *words} if re.search(r"\d", each)]
    ranked = []
    for item in items:
        own = _folded(name(item))
        missing = (word for word in words if word not in own)
        if all(_is_label(word, labels(item)) for word in missing):
            fits = [bool(pattern.search(own)) for pattern in whole]
            ranked.append(((name(item) == text, own == phrase, sum(fits)), item))
    return [item for _, item in sorted(ranked, key=lambda each: each[0], reverse=True)]


def _is_label(word: str, labels: Iterable[str]) -> bool:
    return len(word) >= _SHORTEST_LABEL and any(label.startswith(word) for label in labels)


def _whole_numbers(text: str) -> re.Pattern[str]:
    before, after = r"(?<!\d)" * text[0].isdigit(), r"(?!\d)" * text[-1].isdigit()
    return re.compile(before + re.escape(text) + after)


def _folded(text: str) -> str:
    """Return the text without case, accents or joiners, and with plain single spaces."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(each for each in letters if unicodedata.category(each) not in ("Mn", "Cf"))
    return " ".join(text.casefold().split())
