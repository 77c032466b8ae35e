"""What NIST's ea_non_iid says. With it on the PATH, running this module rewrites nist.json."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from tests.entropy.sp800_90b.sources import SOURCES

RECORDED = Path(__file__).with_name("nist.json")
_KEYS = {"t-Tuple": "t_tuple", "MultiMCW": "multi_mcw", "MultiMMC": "multi_mmc"}
_CASES = [
    *((name, 10_000, width) for name in SOURCES if name != "stuck" for width in (1, 3, 8)),
    ("fair", 4095, 8),
    ("recurring", 600_000, 1),  # in these two, MultiMMC's full tables change its figure
    ("recurring", 300_000, 5),
]


def parse(output):
    """Return the figures in the output of `ea_non_iid -vv`."""
    figures = {"assessed": float(re.search(r"Assessed min entropy: (.*)", output)[1])}
    pattern = r"(\w+) (.*?)(?: Prediction)? Estimate: min entropy = (.*)"
    for sequence, title, value in re.findall(pattern, output):
        key = _KEYS.get(title, title.lower().replace(" ", "_"))
        figures[f"{sequence.lower()} {key}"] = float(value)
    return figures


def figures_of(estimates):
    """Return our figures in the same form."""
    return {"assessed": estimates.assessed} | {
        f"{sequence} {key}": value
        for sequence in ("literal", "bitstring")
        for key, value in getattr(estimates, sequence).items()
        if value is not None
    }


def main():
    lines = []
    with tempfile.NamedTemporaryFile() as file:
        for name, count, width in _CASES:
            SOURCES[name](count, width).tofile(file.name)
            output = subprocess.check_output(
                ["ea_non_iid", "-vv", file.name, str(width)], text=True
            )
            figures = {key: round(value, 9) + 0 for key, value in parse(output).items()}
            lines.append(f'"{name} {count} {width}": {json.dumps(figures)}')
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
