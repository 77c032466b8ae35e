"""Waiting between attempts."""

import asyncio
import random


class Backoff:
    """A wait in seconds that doubles each time, up to a limit."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = self._delay = first
        self._longest = longest

    def reset(self) -> None:
        self._delay = self._first

    async def wait(self) -> None:
        # Jitter keeps many clients from returning to a restarted server at the same instant.
        await asyncio.sleep(self._delay * random.uniform(0.5, 1))
        self._delay = min(2 * self._delay, self._longest)
