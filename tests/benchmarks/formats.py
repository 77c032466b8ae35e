"""Each format's decoder, the whole `check` command on text, and the classic figures."""

import subprocess
import tempfile
import time
from pathlib import Path

from rngwatch.config.formats import FormatSettings
from rngwatch.entropy.ent import Ent
from rngwatch.entropy.fips import Fips
from rngwatch.formats.decoder import Decoder
from tests.benchmarks.timing import ent_rate, print_table, rngtest_rate, run_timed
from tests.formats.forms import FORMS, fair, groups, words
from tests.programs import RNGWATCH

CHUNK = 2**20
CHECKED = ["bits, indented", "hex, byte a line", "hex, 64 a line", "hex, labelled words"]
CHECKED += ["JSON lines, hex", "JSON lines, base64"]
CHECKED_BYTES = 2**28
DUMPS = ["xxd {}", "hexdump -C {}", "od {}", "objcopy -Ibinary -Oihex {} /dev/stdout"]


def seconds_each(work, items):
    """The best of three passes, after one that warms up."""
    times = []
    for _ in range(4):
        started = time.process_time()
        for item in items:
            work(item)
        times.append(time.process_time() - started)
    return min(times[1:]) / len(items)


def nanoseconds_a_byte(work, data):
    chunks = groups(data, CHUNK)
    return 1e9 * seconds_each(work, chunks) * len(chunks) / len(data)


def fractions(data):
    return b"".join(b"%.9f\n" % (word / 2**32) for word in words(data))


def dumped(command, data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return subprocess.check_output(command.format(file.name).split())


def decoders(ent):
    data = fair(48 * 2**13)
    cases = [(name, (write(data) + "\n").encode(), {}) for name, write in FORMS.items()]
    cases += [
        ("binary", data, {}),
        ("binary, --bits 1", bytes(byte & 1 for byte in data), {"bits": 1}),
        ("binary, --bits 12 --mask", data, {"bits": 12, "mask": True}),
        ("binary, --bit-order lsb", data, {"bit_order": "lsb"}),
        ("CSV, --column 2", b"".join(b"%d,%d\n" % row for row in enumerate(data)), {"column": "2"}),
        (
            "decimal, --range 0..299",
            FORMS["decimal, byte a line"](data).encode(),
            {"range": "0..299"},
        ),
        ("fractions, --range 0..1 --bits 8", fractions(data), {"range": "0..1", "bits": 8}),
        *((command.split(" {")[0], dumped(command, data), {}) for command in DUMPS),
    ]
    for name, text, settings in cases:
        cost = nanoseconds_a_byte(Decoder(FormatSettings(**settings), finite=True).feed, text)
        yield name, f"{cost:.2f}", f"{1e9 / cost / ent:,.1f}"


def messages():
    data = fair(2**21)
    for name, payloads in [
        ("1 byte, binary", groups(data[:5000], 1)),
        ("1 KiB, binary", groups(data, 1024)),
        ("1 byte, decimal", [b"%d" % byte for byte in data[:5000]]),
        ("1 KiB, hex", [block.hex().encode() for block in groups(data, 1024)]),
        ("48 bytes, JSON", FORMS["JSON lines, hex"](data[: 48 * 2000]).encode().splitlines()),
    ]:
        yield name, f"{1e6 * seconds_each(Decoder(FormatSettings()).feed_message, payloads):.1f}"


def whole_command(path):
    for name in CHECKED:
        with path.open("w", newline="") as file:
            while file.tell() < CHECKED_BYTES:
                file.write(FORMS[name](fair(48 * 2**15, seed=file.tell())))
        rate = path.stat().st_size / run_timed([*RNGWATCH, "check", path]).cpu_seconds
        yield name, f"{rate / 1e6:.0f}", f"{rate / ent_rate(path):.1f}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, data = Path(folder, "input"), fair(2**25)
        path.write_bytes(data)
        ent = ent_rate(path)
        print_table(["form", "decoder, ns a byte", "× ent"], decoders(ent))
        print_table(["message", "decoder, µs each"], messages())
        rows = []
        for figures, peer, rate in [(Fips, "rngtest", rngtest_rate(path)), (Ent, "ent", ent)]:
            cost = nanoseconds_a_byte(figures().feed, data)
            rows.append((peer, f"{cost:.2f}", f"{1e9 / cost / rate:.0f}"))
        print_table(["figures of", "ns a byte", "× that program"], rows)
        print_table(["`check` on 256 MiB of", "MB/s", "× ent"], whole_command(path))


if __name__ == "__main__":
    main()
