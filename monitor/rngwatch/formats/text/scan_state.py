"""What the kernel that scans text shares with its helpers and its caller."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.formats.counts import FIRST_KEPT, SkipReason

PIECE = 128
MAX_DIGITS = 128  # in a word; a longer token is a run of digits
SHORT_WORD = 16  # digits; a longer word may be a wrapped line, of which the last is shorter
MAX_UNITS_A_PIECE = (PIECE // 2 + 2) * MAX_DIGITS

# Classes of characters. A digit's class is its value.
SEPARATOR, NEWLINE, OTHER, UNPRINTABLE = range(16, 20)

# Places in `rules`. DIGITS is 0 for a run of digits, and NUMBER_BITS is 0 unless it is decimal.
DIGITS, PREFIX, SINGLE, ZEROS, NUMBER_BITS, SIGNED, MASK, WARY, FLOATS = range(9)
ZEROS_UNKNOWN, ZEROS_PRINTED, ZEROS_OMITTED = range(3)

# Places in `state`; then a count for each reason; then the first skips, as line and reason.
LINE, MODE, FULL_WORDS, SHORT_WORDS, LED_BY_ZERO, LED_BY_ONE = range(6)
# EARLY counts the skipped lines of data before the first GOOD one.
GOOD, EARLY, NOTED, SKIPS = range(6, 10)
FIRST = SKIPS + len(SkipReason)
STATE_SIZE = FIRST + 2 * FIRST_KEPT
# Modes: as usual; in a token whose start is missing; the same, in a line that was skipped.
CLEAN, AFTER_GAP, AFTER_SKIP = range(3)

# How a piece ends, if not with a reason to skip it.
LINE_END, PIECE_END, INCOMPLETE, FINE = range(-4, 0)
OTHER_TEXT, GARBLED = int(SkipReason.OTHER_TEXT), int(SkipReason.GARBLED)
WRONG_LENGTH, TOO_WIDE = int(SkipReason.WRONG_LENGTH), int(SkipReason.TOO_WIDE)
TOO_SHORT, BAD_NUMBER = int(SkipReason.TOO_SHORT), int(SkipReason.BAD_NUMBER)
FOLDED = int(SkipReason.FOLDED)

Ints = NDArray[np.int64]
Rules = tuple[int, int, int, int, int, int, int, int, int]
