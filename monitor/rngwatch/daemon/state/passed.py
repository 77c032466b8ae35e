"""The messages that a gate may have passed, kept so that the next run passes none again."""

import hashlib
import logging
import math
import os
from collections import deque
from pathlib import Path

from xxhash import xxh3_128_intdigest

from rngwatch.formats.sequence import REMEMBERED

log = logging.getLogger(__name__)

PREFIX = "passed-"
VERSION = 1  # of the format, in each file's name
LEAST_NATS = 128 * math.log(2) - 1e-9  # less what a sum may lose by rounding
"""Messages with less entropy could be found from their fingerprint, or repeat by chance."""
_LONGEST_RUN = 128
_SIZE = 8
_END = bytes(_SIZE)
_SLOTS = REMEMBERED + 1


class PassedMessages:
    """One stream's file: a ring of keyed fingerprints, with an empty slot after the newest.

    Each is written before its message can pass, so a kill loses none, which the database's
    queue could not promise. A short message is known by the run of messages that it ends.
    One thread at a time may use it.
    """

    def __init__(self, folder: Path, stream: str, key: bytes) -> None:
        self._key = key
        name = self._digest(stream.encode(errors="replace")).hex()
        self._path = folder / f"{PREFIX}{VERSION}-{name}"
        self._fd: int | None = None
        self._is_loaded = self._has_failed = False
        self._earlier: set[bytes] = set()
        self._next = self._taken = 0
        self._run: deque[tuple[int, float]] = deque(maxlen=_LONGEST_RUN)
        self._nats_since_break = 0.0

    def __del__(self) -> None:
        if self._fd is not None:  # Only now is it certain that no worker still writes.
            os.close(self._fd)

    def had(self, fingerprint: int) -> bool:
        """Return whether an earlier run has noted this message."""
        self._load()
        return self._digest(fingerprint.to_bytes(16)) in self._earlier

    def note_break(self) -> None:
        """Note that a resend may begin here."""
        self._nats_since_break = 0.0

    def take(self, fingerprint: int, nats: float) -> bool:
        """Note the next message, and return whether an earlier run may have had it."""
        self._load()
        self._taken += 1
        self._nats_since_break += nats
        run = self._run
        run.append((fingerprint, nats))
        total = sum(each for _, each in run)
        while total - run[0][1] >= LEAST_NATS:
            total -= run.popleft()[1]
        if len(run) > 1:
            fingerprint = xxh3_128_intdigest(b"".join(each.to_bytes(16) for each, _ in run))
        if total >= LEAST_NATS:
            self._note(fingerprint)
        if self._nats_since_break < LEAST_NATS:  # Too little has come to know a resend by.
            return bool(self._earlier) and self._taken <= REMEMBERED
        return self.had(fingerprint)

    def _note(self, fingerprint: int) -> None:
        digest = self._digest(fingerprint.to_bytes(16))
        if self._fd is None:
            return
        slot, self._next = self._next, (self._next + 1) % _SLOTS
        try:
            os.pwrite(self._fd, _END, _SIZE * self._next)
            os.pwrite(self._fd, digest, _SIZE * slot)
        except OSError as error:
            self._complain(error)

    def _load(self) -> None:
        if self._is_loaded:
            return
        self._is_loaded = True
        try:
            self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            ring = os.read(self._fd, _SIZE * _SLOTS).ljust(_SIZE * _SLOTS, b"\0")
            slots = [ring[at : at + _SIZE] for at in range(0, len(ring), _SIZE)]
            self._earlier = set(slots) - {_END}
            self._next = slots.index(_END) if _END in slots else 0
            os.pwrite(self._fd, ring, 0)  # takes the room now, before the disk can fill
        except OSError as error:
            self._complain(error)

    def _complain(self, error: OSError) -> None:
        if not self._has_failed:
            self._has_failed = True
            log.error(
                "%s: %s. After a restart, a resent message could pass the gate again",
                *(self._path, error.strerror),
            )

    def _digest(self, data: bytes) -> bytes:
        return hashlib.blake2b(data, key=self._key, digest_size=_SIZE).digest()
