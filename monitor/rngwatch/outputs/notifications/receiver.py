"""How a receiver refuses one notification."""

from rngwatch.sources.retry import Down


class Rejected(Down):
    """The receiver works, and objects to this one notification."""
