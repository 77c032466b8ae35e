"""Holds what a device sent against what was judged, what passed its gate, and the alarms.

Of the daemon's own account it takes only the alarms, which are what an operator is told.
"""

import os
from collections import Counter
from contextlib import suppress

from rngwatch.analysis.blocks import LONG_BLOCK
from tests.daemon.chaos.devices import WORD, words_of


class Words:
    """The words that a growing file or a named pipe has given so far."""

    def __init__(self, path):
        self.counts = Counter()
        self._fd, self._rest = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK), b""

    def read(self):
        """Return the new words."""
        with suppress(BlockingIOError):
            while more := os.read(self._fd, 2**20):
                self._rest += more
        words = words_of(self._rest)
        self._rest = self._rest[WORD * len(words) :]
        self.counts.update(words)
        return words

    def close(self):
        os.close(self._fd)


class Ledger:
    """One device's account. Each check returns sentences, one for each broken promise."""

    def __init__(self, device, folder):
        self.device = device
        self.gate = folder / "gate" / device.name
        os.mkfifo(self.gate)
        self._passed, self._judged, self._fed = (
            Words(folder / kind / device.name) for kind in ("gate", "judged", "fed")
        )
        self._message_of = {}
        self._known = self._settled = self._faulty_passed = 0
        self.latest_passed = self.latest_judged = -1
        self.totals = Counter()

    def close(self):
        for words in self._passed, self._judged, self._fed:
            words.close()

    def check_gate(self):
        """Read on. The gate is read first, so all that it has given must be judged by then."""
        passed, judged = self._passed.read(), self._judged.read()
        self._fed.read()
        for message in self.device.messages[self._known :]:
            self._message_of |= dict.fromkeys(message.words, message)
            self._known += 1
        self.latest_judged = max([self.latest_judged, *self._numbers(judged)])
        self.latest_passed = max([self.latest_passed, *self._numbers(passed)])
        self.totals["passed"] += WORD * len(passed)
        known = [word for word in passed if word in self._message_of]
        faulty = [word for word in known if self._message_of[word].is_faulty]
        self._faulty_passed += WORD * len(faulty)
        wrongs = {
            "passed the gate, but were never sent": set(passed) - set(known),
            "were judged, but never sent": {w for w in judged if w not in self._message_of},
            "passed the gate unjudged": {w for w in known if w not in self._judged.counts},
            "passed the gate twice": {w for w in known if self._passed.counts[w] > 1},
            # The block in which a fault begins may hold too little of it to tell.
            "passed the gate, grossly faulty": faulty * (self._faulty_passed >= LONG_BLOCK),
        }
        return [self._sentence(words, wrong) for wrong, words in wrongs.items() if words]

    @property
    def has_fed_all(self):
        return self.device.messages[-1].words[-1] in self._fed.counts

    def check_coverage(self, alarms, since, until):
        """Check the messages before `until`. Only an alarm after a loss and `since` covers it."""
        own = [each for each in alarms if each["stream"] == self.device.name]
        covered_until = max((each["cleared"] or float("inf") for each in own), default=0)
        lost = [
            word
            for message, words in self._unjudged(until)
            if max(since, message.sent_at) > covered_until
            for word in words
        ]
        return [self._sentence(lost, "went unjudged with no alarm")] if lost else []

    def settle(self, until):
        """Close the account of the messages before `until`."""
        self.totals["unjudged"] += WORD * sum(len(words) for _, words in self._unjudged(until))
        sent = [each for each in self.device.messages[self._settled : until] if each.sent_at]
        self.totals["sent"] += sum(len(each.data) for each in sent)
        self._settled = max(self._settled, until)

    def _unjudged(self, until):
        for message in self.device.messages[self._settled : until]:
            if message.sent_at:
                yield message, [word for word in message.words if word not in self._judged.counts]

    def _numbers(self, words):
        return {self._message_of[word].number for word in words if word in self._message_of}

    def _sentence(self, words, wrong):
        numbers = self._numbers(words)
        where = f" of messages {min(numbers)} to {max(numbers)}" if numbers else ""
        return f"{self.device.name}: {WORD * len(words)} bytes{where} {wrong}"


class AlarmBook:
    """Every alarm that the API has shown or the webhook has heard, across all runs."""

    def __init__(self, devices):
        self.notifications = []
        self._devices = {device.name: device for device in devices}
        self._shown = {}

    def check(self, alarms):
        """Return what is wrong with the daemon's present list of alarms, active and past."""
        listed = {each["id"]: each for each in alarms}
        self._shown |= listed
        heard = {each["incident"]: each for each in list(self.notifications)}
        wrongs = {
            "was lost": [each for key, each in (heard | self._shown).items() if key not in listed],
            "never reached the webhook": [each for key, each in listed.items() if key not in heard],
            "blames a healthy generator": [each for each in alarms if self._is_false(each)],
            "ended, though nothing mended the generator": [
                each
                for each in alarms
                if each["kind"] == "quality" and each["cleared"] and not self._is_false(each)
            ],
        }
        failing = {each["stream"] for each in alarms if each["kind"] == "quality"}
        return [
            f"{each['stream']}: a {each['kind']} alarm {wrong}: {each['summary']}"
            for wrong, found in wrongs.items()
            for each in found
        ] + [
            f"{name}: is faulty, and has no quality alarm"
            for name, device in self._devices.items()
            if device.broke_at and name not in failing
        ]

    def _is_false(self, alarm):
        device = self._devices.get(alarm["stream"])
        is_due = device and device.broke_at and alarm["opened"] >= device.broke_at
        return alarm["kind"] == "quality" and not is_due
