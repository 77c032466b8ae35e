"""Every kind of rule that a search can make, in each of its variants, with its twin."""

from functools import partial

from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.rules import against_floor
from rngwatch.analysis.scouts.conditioner import Conditioner, Crc
from rngwatch.analysis.scouts.echo import Echo
from rngwatch.analysis.scouts.far_parity import FarParity
from rngwatch.analysis.scouts.frame import Frame
from rngwatch.analysis.scouts.generators import GENERATORS, KnownGenerator
from rngwatch.analysis.scouts.lane import Lane
from rngwatch.analysis.scouts.linear import Register
from rngwatch.analysis.scouts.order import WORDS
from rngwatch.analysis.scouts.stale import StaleWord
from rngwatch.analysis.scouts.swapped import SwappedCopy
from rngwatch.analysis.scouts.tone import Tone
from rngwatch.analysis.scouts.xor import Relation
from tests.analysis.scouts import twins


def _register(*relation, **more):
    return partial(Register, Relation(*relation, **more), 1), twins.xor


def _conditioner(name, phase, usual, **ways):
    return partial(Conditioner, Crc(name, **ways), phase, usual), twins.conditioner


def _claimed(name, min_entropy, width, twin):
    return (lambda: against_floor(Floor(min_entropy, width), RULES[name][0]())), twin


RULES = {
    "echo": (partial(Echo, Relation((1001,))), twins.xor),
    "opposite echo": (partial(Echo, Relation((65_535,), opposite=True)), twins.xor),
    "far parity": (partial(FarParity, Relation((1, 64, 129))), twins.xor),
    "register in lanes": _register((64, 192), lanes=0x8000_0100_00F0_0001, opposite=True),
    **{f"register in order {order}": _register((1, 7, 40, 65), order) for order in WORDS},
    "register in lanes and an order": _register((3, 32), 24, 0x0F00_0000_FF00_0001),
    "CRC-32": _conditioner("CRC-32", 0, 0, reflected=True, little_endian=True, chained=True),
    "CRC-32C": _conditioner(
        "CRC-32C", 3, 0xF00D_1234, reflected=False, little_endian=False, chained=True
    ),
    "CRC-16-CCITT": _conditioner(
        "CRC-16-CCITT", 1, 0xFFFF, reflected=False, little_endian=True, chained=False
    ),
    "CRC-16-IBM": _conditioner(
        "CRC-16-IBM", 0, 1, reflected=True, little_endian=False, chained=True
    ),
    "tone": (partial(Tone, 1 / 23.9, twins.TONE_STRETCH), twins.tones),
    "slow tone": (partial(Tone, 1 / 5000.5, twins.TONE_STRETCH), twins.tones),
    "line": (partial(Lane, 20, 19, 1, 1), twins.lane),
    "line of zeros": (partial(Lane, 2049, 3, 1, -1), twins.lane),
    "byte of a read": (partial(Lane, 8 * 777, 8 * 5, 8, -1), twins.lane),
    "frame": (partial(Frame, 37, 35, 37, bytes([0, 1, 255, 0])), twins.frame),
    "whole frame": (partial(Frame, 2, 1, 2, bytes([0, 200])), twins.frame),
    "stale bytes of a frame": (partial(Frame, 300, 298, 1, bytes(3)), twins.frame),
    "stale word": (partial(StaleWord, 200), twins.stale),
    "stale word that overlaps": (partial(StaleWord, 3), twins.stale),
    "glibc": (partial(KnownGenerator, GENERATORS[0], 8, 250), twins.generator),
    "musl": (partial(KnownGenerator, GENERATORS[1], 1, 7), twins.generator),
    "swapped pairs": (partial(SwappedCopy, 8, 0), twins.swapped),
    "swapped words": (partial(SwappedCopy, 56, 3), twins.swapped),
    "reversed bytes": (partial(SwappedCopy, 7, 6), twins.swapped),
    "claimed echo": _claimed("echo", 1, 1, twins.claimed(twins.xor)),
    "claimed tone": _claimed("tone", 0.9, 1, twins.claimed(twins.tones)),
    "claimed generator": _claimed("musl", 3.5, 4, twins.claimed(twins.generator)),
    "claimed 3-bit samples": _claimed("far parity", 3, 3, twins.claimed_samples(3)),
    "claimed 8-bit samples": _claimed("opposite echo", 6.5, 8, twins.claimed_samples(8)),
    "claimed 13-bit samples": _claimed("echo", 13, 13, twins.claimed_samples(13)),
}
