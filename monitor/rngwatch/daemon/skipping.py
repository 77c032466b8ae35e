"""Tells a decoder what it may skip for its value, which the analysis and its budget decide."""

from functools import partial

from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.redelivery import is_long
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.interjections import INTERJECTIONS
from rngwatch.formats.reader import word_shape


def limit_skipping(decoder: Decoder, analysis: Analysis) -> None:
    decoder.numbering.is_long = partial(is_long, analysis)
    if decoder.banners:
        is_fair, chance = isinstance(analysis.expect, Fair), 8 * INTERJECTIONS / analysis.budget
        decoder.banners.expect(word_shape(decoder.settings, 8), is_fair, chance)
