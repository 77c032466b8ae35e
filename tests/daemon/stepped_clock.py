"""rngwatch with a wall clock that SIGUSR1 steps a day forwards, and SIGUSR2 a day back."""

import signal
import time

from rngwatch.cli.app import main

DAY = 86_400
true_time, offset = time.time, 0


def step(number, _):
    global offset
    offset += DAY if number == signal.SIGUSR1 else -DAY


if __name__ == "__main__":
    time.time = lambda: true_time() + offset
    signal.signal(signal.SIGUSR1, step)
    signal.signal(signal.SIGUSR2, step)
    main()
