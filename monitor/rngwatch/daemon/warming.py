"""Loads or compiles the kernels at the start, so that no stream has to wait for them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.config import StreamSettings
from rngwatch.entropy.window import EntropyWindow
from rngwatch.formats.decoder import Decoder
from rngwatch.support.errors import UserError

_SAMPLE_BYTES = 2**16


def warm_up(all_settings: Iterable[StreamSettings]) -> None:
    noise = np.random.default_rng(0).bytes(_SAMPLE_BYTES)
    kinds = {(type(s.expect), s.form.format, s.form.bits): s for s in all_settings}
    for settings in kinds.values():
        with suppress(UserError):
            Decoder(settings.form).feed(noise)
        if settings.form.format != "binary":
            with suppress(UserError):
                Decoder(settings.form).feed(noise[:1024].hex("\n", 16).encode())
        expect = settings.expect
        if isinstance(expect, Learning):
            expect = replace(expect, bits=8 * _SAMPLE_BYTES)
        analysis = Analysis("", settings.analysis, expect)
        analysis.feed(noise)
        analysis.feed(bytes(_SAMPLE_BYTES), exact=False)  # Explaining a fault has kernels too.
        analysis.finish()
        window = EntropyWindow(settings.form.sample_bits)
        window.feed(noise[:4096])
        window.estimate()
