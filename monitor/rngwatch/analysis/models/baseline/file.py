"""A baseline as text: JSON with a format version. It holds rates and chances, never bits."""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np

from rngwatch.analysis.models.baseline.baseline import Baseline, counters
from rngwatch.analysis.models.baseline.ranges import HealthyRange
from rngwatch.analysis.models.baseline.sample_gauges import QUANTILES, SampleProfile
from rngwatch.analysis.models.baseline.tree import CONTEXTS, FrozenTree
from rngwatch.analysis.models.samples.summary import FRAME, SampleSummary
from rngwatch.config.formats import MAX_SAMPLE_BITS
from rngwatch.support.errors import UserError
from rngwatch.support.files import write_whole

FORMAT, VERSION = "rngwatch baseline", 2
MOST_BYTES = 1 << 20
_NOT_A_BASELINE = "is not a baseline; make one with `rngwatch learn`"


def to_text(baseline: Baseline) -> str:
    fields = {
        "format": FORMAT,
        "version": 1 if baseline.min_entropy is None else VERSION,
        "sample_bits": baseline.sample_bits,
        "bits": baseline.bits,
        "captures": baseline.captures,
        "limits": {name: astuple(limits) for name, limits in baseline.limits.items()},
        "tree": base64.b64encode(zlib.compress(baseline.tree.log_odds.tobytes(), 9)).decode(),
        **_since_version_2(baseline),
    }
    return json.dumps(fields, separators=(",", ":")) + "\n"


def from_text(text: str | bytes) -> Baseline:
    """Return the baseline that `text` holds.

    A UserError's message has no subject: the caller knows where the text is from.
    """
    fields = _fields(text)
    if fields.get("version") not in (1, VERSION):
        raise UserError(
            f"is a baseline of a version that this rngwatch cannot read (it reads 1 to {VERSION});"
            " upgrade, or learn it again"
        )
    try:
        return _baseline(fields)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError, zlib.error):
        raise UserError("is a damaged baseline; learn it again") from None


def digest(baseline: Baseline) -> str:
    """Return the hash that names a baseline in reports, whatever its file's layout."""
    limits = sorted((name, astuple(each)) for name, each in baseline.limits.items())
    described = json.dumps(
        [baseline.sample_bits, limits, *_since_version_2(baseline).values()]
    ).encode()
    return hashlib.sha256(described + baseline.tree.log_odds.tobytes()).hexdigest()[:16]


def load(path: Path) -> Baseline:
    try:
        return from_text(_read(path))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def require_replaceable(path: Path) -> None:
    """Refuse to overwrite anything but a baseline or an empty file, lest a capture be lost."""
    if not path.parent.is_dir():
        raise UserError(f"{path}: its folder does not exist")
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size):
            _fields(_read(path) if path.is_file() else "")
    except UserError:
        raise UserError(f"{path}: exists and is not a baseline, so it is left alone") from None


def save(baseline: Baseline, path: Path) -> None:
    require_replaceable(path)
    write_whole(path.resolve(), to_text(baseline))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MOST_BYTES)
    except OSError as error:
        raise UserError(error.strerror) from None


def _fields(text: str | bytes) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        raise UserError(_NOT_A_BASELINE) from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise UserError(_NOT_A_BASELINE)
    return fields


def _baseline(fields: dict[str, Any]) -> Baseline:
    most = MAX_SAMPLE_BITS * CONTEXTS
    log_odds = zlib.decompressobj().decompress(base64.b64decode(fields["tree"]), most + 1)
    tree = FrozenTree(np.frombuffer(log_odds, np.int8).reshape(-1, CONTEXTS))
    width = fields["sample_bits"]
    if tree.period not in ((1, 8) if width is None else (width,)) or not tree.period:
        raise ValueError("the tree is for another width")
    min_entropy = samples = None
    if fields["version"] > 1:
        if not 0 < (min_entropy := float(fields["min_entropy"])) <= (width or 1):
            raise ValueError("the min-entropy does not fit the width")
        samples = _profile(fields["samples"], tree.period) if width and width > 1 else None
    names = [gauge.name for counter in counters(tree, samples) for gauge in counter.gauges]
    limits = {name: HealthyRange(*map(float, fields["limits"][name])) for name in names}
    for each in limits.values():
        finite = math.isfinite(sum(astuple(each)))
        if not (
            finite and each.low <= each.usual <= each.high and min(each.variance, each.burst) > 0
        ):
            raise ValueError("the limits make no range")
    bits, captures = int(fields["bits"]), int(fields["captures"])
    return Baseline(tree, limits, width and tree.period, bits, captures, min_entropy, samples)


def _since_version_2(baseline: Baseline) -> dict[str, Any]:
    if baseline.min_entropy is None:
        return {}
    samples = asdict(baseline.samples) if baseline.samples else None
    return {"min_entropy": baseline.min_entropy, "samples": samples}


def _profile(fields: dict[str, Any], width: int) -> SampleProfile:
    summary = SampleSummary(**fields.pop("summary"))
    profile = SampleProfile(summary, **fields)
    edges = [0, *profile.edges, 1 << width]
    lists: list[Sequence[float]] = [
        summary.ones,
        profile.longest_runs,
        profile.near_rates,
        summary.spectrum,
    ]
    if (
        [*map(len, lists)] != [width, width, width - 1, FRAME // 2 + 1]
        or not np.isfinite(np.hstack([*astuple(summary), *lists])).all()
        or not (len(edges) <= len(QUANTILES) + 2 and edges == sorted(set(map(int, edges))))
        or min(*profile.longest_runs, *profile.near_rates, summary.count) <= 0
    ):
        raise ValueError("the samples' figures do not fit together")
    return profile
