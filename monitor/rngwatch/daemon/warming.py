"""Loads or compiles the kernels at the start, so that no stream has to wait for them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.predictors.checksums import CHECKSUM_BYTES, RollingChecksum
from rngwatch.analysis.scouts.frame import Frame
from rngwatch.analysis.scouts.generators import GENERATORS, KnownGenerator
from rngwatch.analysis.scouts.rule import Stretch
from rngwatch.analysis.scouts.swapped import SwappedCopy
from rngwatch.analysis.stream import Analysis
from rngwatch.config.formats import FormatSettings
from rngwatch.daemon.config import StreamSettings
from rngwatch.entropy.window import EntropyWindow
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.prose import SCORES, next_text
from rngwatch.support.errors import UserError
from rngwatch.support.jit import as_bytes

_SAMPLE_BYTES = 2**16


def warm_up(all_settings: Iterable[StreamSettings]) -> None:
    noise = np.random.default_rng(0).bytes(_SAMPLE_BYTES)
    kinds = {(type(s.expect), bool(s.analysis.min_entropy), s.form): s for s in all_settings}
    for settings in kinds.values():
        _warm_decoder(settings.form, noise)
        _warm_analysis(settings, noise)
    _warm_rare_kernels(noise)


def _warm_decoder(form: FormatSettings, noise: bytes) -> None:
    lines = [] if form.format == "binary" else [noise[:1024].hex("\n", 16).encode()]
    for sample in noise, *lines:
        with suppress(UserError):
            Decoder(form).feed(sample)


def _warm_analysis(settings: StreamSettings, noise: bytes) -> None:
    expect = settings.expect
    if isinstance(expect, Learning):
        expect = replace(expect, bits=8 * len(noise))
    analysis = Analysis("", settings.analysis, expect)
    analysis.feed(noise)
    analysis.feed(bytes(len(noise)), exact=False)  # Explaining a fault has kernels too.
    analysis.finish()
    window = EntropyWindow(settings.form.sample_bits)
    window.feed(noise[:8192])
    window.estimate()


def _warm_rare_kernels(noise: bytes) -> None:
    """Run those that only a device's text, a second boot or a particular fault would reach."""
    history = History()
    history.append(as_bytes(noise), 8 * len(noise))
    next_text(as_bytes(noise), 0, SCORES)
    next(RollingChecksum(b"", 32).find(bytes(CHECKSUM_BYTES), history, 0), None)
    blocks = Stretch(history, history.size, 4096).blocks(skip=1024)
    for rule in Frame(64, 0, 64, b"\0"), KnownGenerator(GENERATORS[0], 4, 0), SwappedCopy(7, 0):
        rule.tally(blocks)
