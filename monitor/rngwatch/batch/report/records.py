"""The report for programs and spreadsheets: JSON and CSV."""

import csv
import io
import json
from dataclasses import asdict
from typing import Any

from rngwatch.batch.report.figures import Figures
from rngwatch.batch.report.model import CAVEATS, Report, UnitResult, utc
from rngwatch.batch.report.outliers import standing_out
from rngwatch.support.text import printable

FORMAT, VERSION = "rngwatch report", 1

_OWN_COLUMNS = (
    *("stream", "serial", "verdict", "reason", "bits", "smallest_bias", "more_bits_needed"),
    *("rate", "loss", "downtime"),
)
_FIGURE_COLUMNS = {
    "entropy": ("nearest_neighbour", "ctw", "min_entropy"),
    "fips": ("blocks", "failures", "expected_failures"),
    "ent": ("entropy", "chi_square", "chi_square_p", "mean", "serial_correlation"),
}
_ENTROPIES = (
    *("nearest_neighbour", "ctw", "min_entropy"),
    *("ideal_min_entropy", "min_entropy_low", "min_entropy_high"),
)
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def unit_records(report: Report) -> list[dict[str, Any]]:
    outliers = standing_out(report.units)
    return [_record(unit, outliers.get(unit.stream, [])) for unit in report.units]


def _record(unit: UnitResult, stands_out: list[str]) -> dict[str, Any]:
    return {
        **{key: getattr(unit, key) for key in _OWN_COLUMNS},
        "alarms": [
            {**seen.alarm.to_dict(), "time": utc(seen.time) if seen.time else None}
            for seen in unit.alarms
        ],
        "budget": unit.budget,
        **_figures(unit.figures),
        "stands_out": stands_out,
        "notes": list(unit.notes),
    }


def _figures(figures: Figures) -> dict[str, Any]:
    record = asdict(figures)
    del record["is_raw"]
    entropy = record["entropy"]
    record["samples"] = entropy and entropy.pop("samples")
    if figures.entropy and (width := figures.entropy.width) > 1:
        entropy |= {
            f"{key}_per_sample": entropy[key] and width * entropy[key] for key in _ENTROPIES
        }
    return record


def as_json(report: Report) -> str:
    document = {
        "format": FORMAT,
        "format_version": VERSION,
        "command": report.command,
        "version": report.version,
        "finished": report.finished,
        "verdict": report.verdict,
        "counts": report.counts,
        **asdict(report.labels),
        "started": utc(report.started),
        "ended": utc(report.ended),
        "watched_seconds": report.watched,
        "gaps": [{"stopped": utc(gap.stopped), "resumed": utc(gap.resumed)} for gap in report.gaps],
        "sittings": [*map(asdict, report.sittings)],
        "settings": report.settings,
        "baselines": report.baselines,
        "catch_chance": report.catch_chance,
        "caveats": CAVEATS,
        "units": unit_records(report),
    }
    return json.dumps(document, indent=2) + "\n"


def as_csv(report: Report) -> str:
    """Return the table with a byte-order mark, without which Excel does not read UTF-8."""
    figures = [(group, key) for group, keys in _FIGURE_COLUMNS.items() for key in keys]
    batch = {**asdict(report.labels), "started": utc(report.started), "ended": utc(report.ended)}
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    per_sample = [f"{key}_per_sample" for key in _FIGURE_COLUMNS["entropy"]]
    titles = [*_OWN_COLUMNS, "alarms", *map("_".join, figures), "stands_out", *batch]
    writer.writerow([*titles, *(f"entropy_{key}" for key in per_sample)])
    for record in unit_records(report):
        row = [record[key] for key in _OWN_COLUMNS] + [len(record["alarms"])]
        row += [(record[group] or {}).get(key) for group, key in figures]
        row += ["; ".join(record["stands_out"]), *batch.values()]
        row += [(record["entropy"] or {}).get(key) for key in per_sample]
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in row)
    return "\ufeff" + text.getvalue()


def _inert(text: str) -> str:
    """Return text that no spreadsheet runs as a formula, which quoting alone does not ensure."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
