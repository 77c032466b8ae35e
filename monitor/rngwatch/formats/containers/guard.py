"""Keeps a wrapper from being judged: compressed bytes look fair whatever they hold."""

from rngwatch.formats.containers.kinds import SIGNATURE_BYTES, Kind, by_signature, unexpected
from rngwatch.formats.words import Packed


class WrapperGuard:
    """Refuses all of a stream, or of a connection, that starts with a wrapper's signature."""

    def __init__(self, finite: bool, is_off: bool = False, is_decoded: bool = False) -> None:
        self._is_decoded = is_decoded
        self._is_live, self._wanted = not finite, 0 if is_off else SIGNATURE_BYTES
        self.restart()

    @property
    def has_refused(self) -> bool:
        return bool(self._kind)

    def restart(self) -> None:
        self._start = b""
        self._kind: Kind | None = None

    def check(self, chunk: Packed) -> None:
        if len(self._start) < self._wanted:
            self._start += chunk[: self._wanted - len(self._start)]
            self._kind = by_signature(self._start)
        if self._kind:
            raise unexpected(self._kind, self._is_live, self._is_decoded)

    def check_message(self, payload: bytes) -> None:
        if self._wanted and (kind := by_signature(payload)):
            raise unexpected(kind, self._is_live)
