"""Writers of wrapped files, and a way to read them back."""

import io
import tarfile
import wave
import zipfile

import numpy as np

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.input import Input


def written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    def write(out):
        with zipfile.ZipFile(out, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return written(write)


def tarred(files):
    def write(out):
        with tarfile.open(fileobj=out, mode="w") as archive:
            for name, content in files.items():
                info = tarfile.TarInfo(name)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))

    return written(write)


def npy(values):
    return written(lambda out: np.save(out, values))


def wav(frames, width=2, channels=1):
    def write(out):
        with wave.open(out, "wb") as sound:
            sound.setparams((channels, width, 48000, 0, "NONE", ""))
            sound.writeframes(frames)

    return written(write)


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def bytes_read(data, **settings):
    return b"".join(Input(data, FormatSettings(**settings)))
