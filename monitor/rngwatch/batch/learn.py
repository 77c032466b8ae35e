"""Takes in a finite input to learn from."""

from collections.abc import Callable

from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.learning import least_floor
from rngwatch.analysis.models.baseline.training import require_quiet
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.formats.input import Input
from rngwatch.support.errors import UserError
from rngwatch.support.jit import as_bytes


def read_capture(source: Input, sample_bits: int | None, advance: Callable[[], None]) -> Capture:
    """Of a long input only a part is kept, but all is searched for stuck and replayed bytes."""
    capture, history, repeats = Capture(sample_bits), History(), SharedRepeats()
    detectors = least_floor(sample_bits).detectors(repeats.join(""), repeats)
    for chunk in source:
        packed = as_bytes(chunk)
        capture.add(packed)
        while len(packed):
            piece, packed = packed[: history.room], packed[history.room :]
            history.append(piece, 8 * len(piece))
            require_quiet(detectors, history)
        advance()
    if source.decoder.doubt:
        raise UserError(f"{source.name}: {source.decoder.doubt}")
    if source.decoder.tally.too_many:
        raise UserError(
            f"{source.name}: much of it does not decode. {source.decoder.tally.describe()}"
        )
    return capture
