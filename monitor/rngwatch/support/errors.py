"""Errors, told without the data that caused them: the bits may be someone's keys."""

import traceback


class UserError(ValueError):
    """Bad usage or unreadable input. The message names the cause and never holds stream data."""


def describe_crash(error: BaseException) -> str:
    """The traceback and the exception's type. Its message is left out, since it may quote input."""
    reason = f": {error.strerror}" if isinstance(error, OSError) else ""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__ + reason
