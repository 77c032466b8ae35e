"""The restart test's samples: from one input, or from a folder or archive with a file for each."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rngwatch.batch.assess.capture import read_capture
from rngwatch.config.formats import FormatSettings
from rngwatch.entropy.sp800_90b.restart import RESTARTS, SAMPLES_A_RESTART
from rngwatch.formats.containers.headers import npy_samples
from rngwatch.formats.containers.kinds import NPY
from rngwatch.formats.containers.members import Member
from rngwatch.formats.input import Data, OnProgress, members, name_of
from rngwatch.support.errors import UserError
from rngwatch.support.jit import Bytes
from rngwatch.support.text import counted

_SAMPLES = RESTARTS * SAMPLES_A_RESTART
_NEEDS = f"the restart test needs {RESTARTS:,} restarts of {SAMPLES_A_RESTART:,} samples"


@dataclass(frozen=True)
class Restarts:
    name: str
    samples: Bytes
    read_bytes: int
    sha256: str | None  # of a folder: that of its files' digests in hex, one a line


def read_restarts(data: Data, form: FormatSettings, progress: OnProgress | None) -> Restarts:
    if isinstance(data, str | os.PathLike) and data != "-" and os.path.isdir(data):  # noqa: PTH112
        return _read_folder(Path(data), form)  # pathlib's own test raises for a name too long
    if len(files := members(data)) > 1:
        return _read_files(name_of(data), files, form)
    if isinstance(data, np.ndarray) and data.shape == (RESTARTS, SAMPLES_A_RESTART):
        data = data.ravel()
    elif _is_table_of_restarts(files[0]):
        form = replace(form, format=None, column="all")
    capture = read_capture(data, form, _SAMPLES, None, progress)
    if capture.is_cut_short or len(capture.samples) < _SAMPLES:
        held = "more than " * capture.is_cut_short + counted(len(capture.samples), "sample")
        raise UserError(f"{capture.name}: holds {held}; {_NEEDS}")
    return Restarts(capture.name, capture.samples, capture.read_bytes, capture.sha256)


def _is_table_of_restarts(file: Data) -> bool:
    if isinstance(file, Member) and file.kind is NPY:
        with suppress(UserError, OSError), file.open() as opened:  # Reading it will name the fault.
            return npy_samples(opened).channels == RESTARTS
    return False


def _read_folder(folder: Path, form: FormatSettings) -> Restarts:
    try:
        files: list[Data] = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from None
    return _read_files(str(folder), files, form)


def _read_files(name: str, files: list[Data], form: FormatSettings) -> Restarts:
    if len(files) != RESTARTS:
        raise UserError(f"{name}: holds {counted(len(files), 'file')}; {_NEEDS}, a file each")
    rows, digests, read_bytes = [], "", 0
    for file in sorted(files, key=_natural_order):
        capture = read_capture(file, form, SAMPLES_A_RESTART, None, None)
        if len(capture.samples) < SAMPLES_A_RESTART:
            raise UserError(
                f"{capture.name}: holds {counted(len(capture.samples), 'sample')}; {_NEEDS}"
            )
        rows.append(capture.samples)
        digests, read_bytes = f"{digests}{capture.sha256}\n", read_bytes + capture.read_bytes
    sha256 = hashlib.sha256(digests.encode()).hexdigest()
    return Restarts(name, np.concatenate(rows), read_bytes, sha256)


def _natural_order(file: Data) -> tuple[str, str]:
    """Return a key that puts boot-9 before boot-10, as the columns need."""
    return re.sub(r"\d+", lambda number: number[0].zfill(32), name_of(file)), name_of(file)
