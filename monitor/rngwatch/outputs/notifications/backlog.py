"""The notifications that wait for one receiver, and which of them may go next."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from rngwatch.status import Notification

REJECTIONS = 3
"""After so many a notification stops holding back those that follow."""


@dataclass(eq=False)
class Waiting:
    """A notification in a queue."""

    notification: Notification
    fault: tuple[str, str]
    """Its stream and kind of alarm. Those of one fault never change their order."""
    is_critical: bool
    since: float = field(default_factory=time.monotonic)
    rejections: int = 0

    @classmethod
    def of(cls, notification: Notification) -> "Waiting":
        body = json.loads(notification.body)
        fault = body.get("stream"), body.get("kind")
        return cls(notification, fault, body.get("severity") == "critical")

    @property
    def is_stuck(self) -> bool:
        return self.rejections >= REJECTIONS


def overtaker(queue: Iterable[Waiting]) -> Waiting | None:
    """Return the notification that may pass the oldest, if any.

    It is the first of another fault. The least rejected is chosen, so that each gets its turn.
    """
    firsts: dict[tuple[str, str], Waiting] = {}
    for each in queue:
        if firsts.setdefault(each.fault, each) is each and not each.rejections:
            return each
    return min(list(firsts.values())[1:], key=lambda each: each.rejections, default=None)
