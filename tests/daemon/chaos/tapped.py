"""rngwatch with a tap on its analyses: `python tapped.py FOLDER ARGUMENT…`.

Each stream's bytes go to FOLDER/fed as the detectors get them, and to FOLDER/judged once their
block is complete. No counter of the daemon has a part in that, and a kill loses none of it.
"""

import faulthandler
import signal
import sys
from pathlib import Path

from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.stream import Analysis
from rngwatch.cli.app import main

PREFIX = "dev-"
"""Of the streams to tap. The daemon also has analyses of its own, to warm up."""


def tap(folder):
    begin, feed, finish = Analysis.__init__, Analysis.feed, Analysis.finish

    def append(analysis, kind, data):
        if data and analysis.tapped_name.startswith(PREFIX):
            path = folder / kind / analysis.tapped_name.partition("#")[0]
            with path.open("ab", buffering=0) as file:
                file.write(data)

    def release(analysis, size):
        append(analysis, "judged", analysis.open_block[:size])
        del analysis.open_block[:size]

    def tapped_begin(self, name, *arguments, **options):
        self.tapped_name, self.open_block = name, bytearray()
        begin(self, name, *arguments, **options)

    def tapped_feed(self, packed, **options):
        events = feed(self, packed, **options)
        append(self, "fed", bytes(packed))
        self.open_block += bytes(packed)
        release(self, len(self.open_block) // LONG_BLOCK * LONG_BLOCK)
        return events

    def tapped_finish(self, *arguments, **options):
        events = finish(self, *arguments, **options)
        release(self, len(self.open_block))
        return events

    Analysis.__init__, Analysis.feed, Analysis.finish = tapped_begin, tapped_feed, tapped_finish


if __name__ == "__main__":
    faulthandler.register(signal.SIGUSR1)
    tap(Path(sys.argv.pop(1)))
    main()
