"""The API's documents, for a terminal."""

import time
from collections.abc import Iterator
from typing import Any

import typer

from rngwatch.config.units import scaled
from rngwatch.support.text import printable

Document = dict[str, Any]

WIDEST_NAME = 48
"""A longer name is printed whole, and pushes its own line out."""
_COLOURS = {"alarm": "red", "silent": "magenta", "unchecked": "yellow", "learning": "cyan"}
_ESTIMATORS = {"ctw": "CTW", "nearest_neighbour": "nearest neighbour", "min_entropy": "min-entropy"}


def overview_lines(fleet: Document, /) -> Iterator[str]:
    streams = fleet["streams"]
    counts = ", ".join(f"{count:,} {state}" for state, count in fleet["counts"].items() if count)
    yield f"Streams: {counts or 'none yet'}"
    if not fleet["ready"]:
        yield "The daemon is starting or stopping."
    for notice in fleet["notices"]:
        yield printable(f"{notice['title']}: {notice['text']}")
    if not streams:
        return
    width = min(max(len("STREAM"), *(len(printable(s["name"])) for s in streams)), WIDEST_NAME)
    yield f"\n{'STATE':9}  {'STREAM':{width}}  {'RATE':>11}  {'ENTROPY':>13}  EVIDENCE  SUMMARY"
    for stream in streams:
        entropy = stream["entropy"] and stream["entropy"]["ctw"]
        figure = "-" if entropy is None else f"{_entropy(stream, entropy)}/{_unit(stream)}"
        evidence = "alarm" if stream["state"] == "alarm" else _evidence(stream["evidence"])
        sentences = [_sentence(alarm) for alarm in stream["alarms"]] or [stream["summary"]]
        if note := _noise(stream).get("drift_note"):
            sentences.append(note)
        if gate := stream.get("gate"):
            sentences.append(f"gate {_gate(gate)}")
        yield (
            f"{_state(stream, 9)}  {printable(stream['name']):{width}}"
            f"  {scaled(stream['rate'], 'bit/s'):>11}"
            f"  {figure:>13}  {evidence:>8}"
            f"  {printable(' | '.join(sentences))}"
        )


def detail_lines(stream: Document, /) -> Iterator[str]:
    yield f"{printable(stream['name'])}: {_state(stream)}"
    for label, value in _facts(stream):
        if value:
            yield f"  {label:13}  {printable(value)}"


def _facts(stream: Document) -> Iterator[tuple[str, str | None]]:
    for alarm in stream["alarms"]:
        yield "alarm", _sentence(alarm)
        yield "", f"began about {_moment(alarm['onset'])}, raised {_moment(alarm['opened'])}"
    if not stream["alarms"]:
        yield "summary", stream["summary"]
    yield "drift", _noise(stream).get("drift_note")
    yield "source", stream["source"]
    yield "format", stream["assumed_format"]
    yield "rate", scaled(stream["rate"], "bit/s")
    yield "last data", _moment(stream["last_data"]) if stream["last_data"] else "never"
    yield "bits", f"{stream['bits']:,}, of which the exact tree saw {stream['coverage'] or 0:.0%}"
    fates = ("received", "analysed", "dropped", "buffered")
    yield "bytes", _counted({fate: stream[f"{fate}_bytes"] for fate in fates})
    if gate := stream.get("gate"):
        yield "gate", _gate(gate)
        yield "forwarded", f"{stream['forwarded_bytes']:,} bytes, {gate['waiting_bytes']:,} waiting"
        yield "withheld", _counted(gate["withheld_by_reason"])
    troubles = {"skipped_lines": stream["skipped_lines"], **stream["transport_events"]}
    yield "transport", _counted({name: count for name, count in troubles.items() if count})
    yield from _entropy_facts(stream)
    families = sorted(stream["evidence_by_family"].items(), key=lambda each: -(each[1] or 0))
    yield "evidence", ", ".join(f"{name} {_evidence(share)}" for name, share in families)
    yield "", "it starts again from 0 after each detection" if stream["state"] == "alarm" else None
    for alarm in stream["history"]:
        if alarm["ending"]:
            span = f"{_moment(alarm['opened'])}, {alarm['ending']} {_moment(alarm['cleared'])}"
            yield "past alarm", f"{span}: {_sentence(alarm)}"


def _entropy_facts(stream: Document) -> Iterator[tuple[str, str]]:
    if _width(stream) > 1:
        yield "samples", f"{stream['bits'] // _width(stream):,} of {_width(stream)} bits each"
    for label, key in ("latest", "samples"), ("baseline", "baseline_samples"):
        if sums := stream.get(key):
            yield label, f"mean {sums['mean']:,.1f}, spread {sums['spread']:,g} counts"
    if entropy := stream["entropy"]:
        figures = (f"{name} {_entropy(stream, entropy[key])}" for key, name in _ESTIMATORS.items())
        yield "entropy", f"{', '.join(figures)} bits a {_unit(stream)}"
    if floor := _noise(stream).get("floor"):
        yield "floor", f"a min-entropy of {floor:.4g} bits a {_unit(stream)}"


def _state(stream: Document, width: int = 1) -> str:
    return typer.style(f"{stream['state']:{width}}", fg=_COLOURS.get(stream["state"], "green"))


def _sentence(alarm: Document) -> str:
    return f"{alarm['severity']} {alarm['kind']}: {alarm['summary']}"


def _gate(gate: Document) -> str:
    state = "open" if gate["open"] else f"shut, as {gate['why']}"
    return f"{state}; {gate['withheld_bytes']:,} bytes withheld"


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


def _noise(stream: Document) -> Document:
    return stream.get("noise") or {}


def _width(stream: Document) -> int:
    return int(_noise(stream).get("sample_bits", 1))


def _unit(stream: Document) -> str:
    return "sample" if _width(stream) > 1 else "bit"


def _entropy(stream: Document, per_bit: float | None) -> str:
    """Return the figure for a sample. An estimate may stray above 1 a bit, but entropy cannot."""
    width = _width(stream)
    return "-" if per_bit is None else f"{min(per_bit, 1) * width:.{3 if width > 1 else 4}f}"


def _evidence(share: float | None) -> str:
    return "-" if share is None else f"{min(share, 1):.0%}"


def _moment(unix: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(unix))
