"""Errors, told without the data that caused them: the bits may be someone's keys."""

import traceback


class UserError(ValueError):
    """Bad usage or unreadable input. The message names the cause and never holds stream data."""

    _first_wording: str | None = None

    @property
    def command_message(self) -> str:
        """The message as it was raised, in which options are flags."""
        return self._first_wording or str(self)

    def reword(self, message: str) -> None:
        self._first_wording, self.args = self.command_message, (message,)

    def __reduce__(self) -> tuple[type["UserError"], tuple[str]]:
        # A subclass has other arguments, and a pool of processes would hang on unpickling it.
        return UserError, (str(self),)


def describe_crash(error: BaseException) -> str:
    """Return the traceback and the exception's type, but not its message, which may quote input."""
    reason = f": {error.strerror}" if isinstance(error, OSError) else ""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__ + reason
