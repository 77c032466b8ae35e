"""The run so far, as JSON with a format version. A later release must still open it."""

import json
import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rngwatch.batch.burnin.unit import UnitRecord
from rngwatch.batch.report.model import Gap, Sitting
from rngwatch.config.labels import Labels
from rngwatch.support.errors import UserError

FORMAT, VERSION = "rngwatch checkpoint", 1


@dataclass
class Checkpoint:
    """An unfinished run, as it is stored. A field that is added later needs a default."""

    terms: dict[str, str]  # the units and settings, which a resumed run must share
    format: str = FORMAT
    version: int = VERSION
    key: str = field(default_factory=lambda: secrets.token_hex(32))  # of the fingerprints
    started: float = field(default_factory=time.time)
    saved: float = 0.0
    elapsed: float = 0.0
    gaps: list[Gap] = field(default_factory=list)
    sittings: list[Sitting] = field(default_factory=list)
    units: dict[str, UnitRecord] = field(default_factory=dict)

    def begin_sitting(self, labels: Labels) -> None:
        """Note this sitting's station and operator, after blanks for any that were not stored."""
        self.sittings += [Sitting()] * (len(self.gaps) - len(self.sittings))
        self.sittings.append(Sitting(labels.station, labels.operator))


_CHECKPOINT, _UNIT = TypeAdapter(Checkpoint), TypeAdapter(UnitRecord)


def to_text(checkpoint: Checkpoint) -> str:
    """Return the JSON, made a unit at a time so that the event loop gets the GIL between."""
    head = _compact(_CHECKPOINT.dump_python(checkpoint, exclude={"units"})).removesuffix("}")
    units = ",\n".join(
        f"{_compact(name)}:{_compact(_UNIT.dump_python(unit, by_alias=True))}"
        for name, unit in checkpoint.units.items()
    )
    return f'{head},"units":{{\n{units}}}}}\n'


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def open_checkpoint(path: Path, terms: dict[str, str]) -> Checkpoint:
    """Return the stored checkpoint with its gap noted, or a new one if no unit has been heard."""
    stored = load(path) if path.exists() else None
    if not stored or all(unit.timing.joined is None for unit in stored.units.values()):
        return Checkpoint(terms)
    # A later release may know settings that this run had no word on.
    changed = [key for key in stored.terms if stored.terms[key] != terms.get(key, "")]
    if changed:
        changes = "; ".join(_change(key, stored.terms[key], terms.get(key, "")) for key in changed)
        raise UserError(
            f"{path.parent}: holds an unfinished run with other units or settings ({changes})."
            " Repeat its command to resume it, or choose another folder"
        )
    stored.gaps.append(Gap(stored.saved, time.time(), stored.elapsed))
    return stored


def load(path: Path) -> Checkpoint:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] == FORMAT and fields["version"] > VERSION:
            raise UserError(f"{path}: was written by a newer rngwatch; upgrade to resume the run")
        return _CHECKPOINT.validate_python(fields)
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except (ValidationError, ValueError, LookupError, TypeError, RecursionError):
        raise UserError(f"{path}: is damaged, and is left alone; choose another folder") from None


def _change(key: str, then: str, now: str) -> str:
    if max(len(then), len(now)) > 80:
        return f"{key} changed"
    return f"{key} was {then or 'not set'}, and is now {now or 'not set'}"
