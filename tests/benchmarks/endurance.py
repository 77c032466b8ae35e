"""10¹² fair bits through the daemon over TCP, or as many as the argument says.

It exits 1 if an alarm was raised or a byte went uncounted.
"""

import socket
import sys
import time

from tests.benchmarks.timing import print_table
from tests.load import HOST, fair_bytes, totals
from tests.programs import free_port
from tests.running import daemon_process, wait_for

STAGES = 10
CHUNK = 2**18
COUNTERS = ("received", "analysed", "decoded", "dropped")


def main(bits="1e12"):
    stage_bytes = -(-int(float(bits)) // (8 * STAGES))
    port, noise, rows, sent = free_port(), fair_bytes(), [], 0
    with (
        daemon_process(f"tcp://{HOST}:{port}") as daemon,
        socket.create_connection((HOST, port)) as sender,
    ):
        started = time.monotonic()
        for _ in range(STAGES):
            for left in range(stage_bytes, 0, -CHUNK):
                sender.sendall(noise(min(left, CHUNK)))
            sent += stage_bytes
            megabytes = f"{daemon.resident_bytes / 1e6:,.0f}"
            alarms = sum(n for name, n in totals(daemon.url).items() if name.endswith("_alarms"))
            elapsed = f"{time.monotonic() - started:,.0f}"
            rows.append([f"{8 * sent:.1e}", elapsed, megabytes, f"{alarms:.0f}"])
            print(*rows[-1], file=sys.stderr)
        wait_for(lambda: totals(daemon.url)["received_bytes_total"] >= sent)
        wait_for(lambda: not totals(daemon.url)["buffered_bytes"])
        scrape, status = daemon.scrape(), daemon.stop()
        alarm_lines = [line for line in daemon.log.splitlines() if " alarm " in line]
    counts = [int(scrape.total(f"{name}_bytes_total")) for name in COUNTERS]
    print_table(["bits sent", "seconds", "MB resident", "alarms"], rows)
    print_table(["bytes sent", *COUNTERS], [[f"{count:,}" for count in (sent, *counts)]])
    print("\n".join(alarm_lines) or "No alarm.", f"The daemon exited with {status}.")
    sys.exit(bool(alarm_lines or status or counts != [sent, sent, sent, 0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
