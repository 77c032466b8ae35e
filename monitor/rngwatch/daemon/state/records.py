"""The wait for a broker, for burn-in."""

from rngwatch.daemon.state.record import ACKNOWLEDGED_WITHIN

__all__ = ["ACKNOWLEDGED_WITHIN"]
