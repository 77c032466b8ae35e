"""What Python's callers give, as a flat array of numbers."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.errors import UserError

Array = NDArray[Any]

_SEVERAL = "for several inputs use learn(*inputs), or check each in a Fleet"


def is_several_inputs(data: object) -> bool:
    """Whether this is a list of paths, files or byte strings, where one input is expected."""
    if not (isinstance(data, list | tuple | set) and data):
        return False
    first = next(iter(data))
    return isinstance(first, str | bytes | bytearray | os.PathLike) or hasattr(first, "read")


def as_values(data: object) -> Array:
    """Return an array, a list or a buffer as a flat array of numbers, without a needless copy."""
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        raise UserError("has masked values, and leaving some out would bias the rest")
    if is_several_inputs(data):
        raise UserError(f"holds paths, text or bytes, not integers; {_SEVERAL}")
    try:
        values = np.asarray(data)
        if isinstance(data, list | tuple) and values.dtype.kind == "f":
            # numpy takes a list for floats if it is empty, or if only some need 64 bits.
            whole = all(isinstance(each, int) and each >= 0 for each in data)
            values = np.array(data, np.uint64) if whole else values
    except (TypeError, ValueError):
        raise UserError(f"is not a flat sequence of whole numbers; {_SEVERAL}") from None
    if not values.ndim:
        given = "None" if data is None else type(data)
        raise UserError(f"expected an array, bytes, a path or an open file, not {given}")
    if values.dtype.kind not in "biuf":
        raise UserError("holds other things, not integers of up to 64 bits; give the raw samples")
    if sum(length > 1 for length in values.shape) > 1:
        raise UserError(
            f"has the shape {values.shape}, which may be one stream or several; give one row or"
            " column, or .ravel() to read it row by row"
        )
    return values.reshape(-1)
