"""Notifications as text for people: one short message, however many there are."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from rngwatch.support.text import counted, printable

Payload = dict[str, Any]

_LOOKALIKES = str.maketrans("<>[]@`*~|#&\\_.:", "‹›()＠'∗∼¦＃＆⧵＿․∶")
_MARKUP = re.compile(
    r"""[<>\[\]@`*~|#&\\]
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])  # within a word it is no emphasis
    | \.(?=[^\W\d] | \d+(:\d+)?/)           # in a domain, or an address with a path
    | :(?!\s | $ | \d+(?![\w:]))            # of a scheme or an emoji, but not of a port
    """,
    re.VERBOSE,
)
_NAMES_LISTED = 20, 10, 3, 1, 0
_TOLD_SINGLY = 3


def inert(text: str) -> str:
    """Return a stranger's text with look-alikes for what makes mentions, links and markup.

    >>> inert("@all *see* http://a.example"), inert("rack_3/10.0.0.7:9000")
    ('＠all ∗see∗ http∶//a․example', 'rack_3/10.0.0.7:9000')
    """
    return _MARKUP.sub(lambda found: found[0].translate(_LOOKALIKES), printable(text))


class Message(NamedTuple):
    title: str
    body: str
    severity: str | None
    """That of the gravest alarm that is still active."""


class _News(NamedTuple):
    """What several streams may have in common. The gravest sorts first."""

    is_over: bool
    severity: str
    kind: str
    change: str


def message(payloads: list[Payload], room: int) -> Message:
    """Return the message for these payloads, with as many names as fit in `room` characters."""
    groups = _grouped(payloads)
    (gravest, (first, *_)), count = groups[0], sum(len(group) for _, group in groups)
    # Some services match an all-clear to its alarm by the title.
    if count == 1:
        subject = f"{first['kind']} alarm of {_name(first)}"
    else:
        ended = sum(len(group) for news, group in groups if news.is_over)
        states = (count - ended, "raised"), (ended, "ended")
        subject = ", ".join(f"{counted(n, 'alarm')} {state}" for n, state in states if n)
    title = f"rngwatch on {first['host']}: {subject}"
    for names in _NAMES_LISTED:
        # A blank line, as Markdown joins lines that have none between them.
        body = "\n\n".join(line for group in groups for line in _lines(*group, names))
        if count == 1 or len(title) + len(body) <= room:
            break
    return Message(title, body, None if gravest.is_over else gravest.severity)


def _grouped(payloads: list[Payload]) -> list[tuple[_News, list[Payload]]]:
    """Return each incident's latest payload, grouped by its news."""
    latest = {each["incident"]: each for each in payloads}
    current = {(each["stream"], each["kind"]): each["incident"] for each in payloads}
    opened = {each["incident"] for each in payloads if each["event"] == "opened"}
    groups = defaultdict(list)
    for incident, each in latest.items():
        change = each["event"]
        if incident in opened:
            change = "opened" if each["active"] else f"opened and {change}"
        if current[each["stream"], each["kind"]] != incident:
            change += " earlier"
        groups[_News(not each["active"], each["severity"], each["kind"], change)].append(each)
    return sorted(groups.items())


def _lines(news: _News, group: list[Payload], names: int) -> list[str]:
    what = f"{news.kind} alarm {news.change} ({news.severity})"
    if len(group) <= min(names, _TOLD_SINGLY):
        return [f"{_name(each)}: {what}: {inert(each['summary'])}" for each in group]
    line = f"{counted(len(group), 'stream')}: {what}"
    if names:
        if len(summaries := {each["summary"] for each in group}) == 1:
            line += f": {inert(summaries.pop())}"
        line += ": " + ", ".join(map(_name, group[:names]))
        if len(group) > names:
            line += f" and {len(group) - names:,} more"
    return [line]


def _name(payload: Payload) -> str:
    """Return the stream's name in quotes, so that it cannot begin a list or a heading."""
    return f"“{inert(payload['stream'])}”"
