"""How a stream's false-alarm budget is divided. A halved share delays an alarm by about 2%."""

SIGN_RUNS = 0.22
FOLLOWER = 0.08
PARITY = 0.08
CONTEXT = 0.08
LAG = 0.10
LANE = 0.09
SAMPLE_LANE = 0.01
BYTE_VALUE = 0.045
LINE_ENDS = 0.005
SAMPLE_VALUE = 0.01
SHORT_WORDS = 0.01
LONG_WORDS = 0.04
SPREAD = 0.008
EXACT_TREE = 0.025
BLOCK_TREES = 0.015
MATCH = 0.03
SHORT_REPEAT = 0.008
SCOUTS = 0.024
HEALTH = 0.02
REDELIVERY = 0.069  # the daemon's, for skipping a message that equals an earlier one
# Skipping text at a start may raise every other chance by nearly 3%; the rest is `INTERJECTIONS`.
BANNERS = 0.03
BOOTS = 0.001  # the daemon's, for first bytes that equal those of an earlier boot
