"""All that the user asked for, checked before the run starts."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path

from rngwatch.analysis.cusum.predictor import CRITICAL_BIAS
from rngwatch.analysis.models.fair import Fair
from rngwatch.batch.burnin.listing import Listing
from rngwatch.batch.burnin.plan import CATCH_CHANCE, FIRST_BITS, Plan
from rngwatch.batch.report.wording import baseline_digests, duration, percent, settings_text
from rngwatch.config.burnin import PlanSettings
from rngwatch.config.daemon import STANDARD_OUTPUT
from rngwatch.config.labels import Labels
from rngwatch.config.state import StateSettings
from rngwatch.config.units import scaled
from rngwatch.daemon.config import STREAM_GROUPS, STREAM_KEYS, Config, Layer
from rngwatch.support.errors import UserError

# No verdict depends on these.
_IDLE_KEYS = ("hold", "forget_after", "forward", "shut_on_warning", "learn")


class Setup:
    def __init__(
        self, config: Config, settings: PlanSettings, labels: Labels, listing: Listing
    ) -> None:
        self.plan = Plan(settings, config.defaults.get("budget", 0))
        self.labels = labels
        self.listing: Listing = dict.fromkeys(config.named_streams) | listing
        if len(self.listing) > config.limits.streams:
            raise UserError(f"more units are listed than the limit of {config.limits.streams:,}")
        defaults = {"silence_timeout": self.plan.stall_seconds, **config.defaults}
        # The checkpoint is a burn-in's state, and another run's alarms must not enter it.
        self.config = config = replace(config, defaults=defaults, state=StateSettings())
        used = [config.resolve([entry.layer]) for entry in config.sources]
        used += [config.settings_alone(name) for name in config.streams]
        if any(each.analysis.learn is not None for each in used):
            raise UserError(
                "learn: a baseline is never learned from the unit under test; make one from a"
                " known-good unit with `rngwatch learn`, and give it with --baseline"
            )
        if any(each.watch.forward == STANDARD_OUTPUT for each in used):
            raise UserError("forward: in a burn-in, standard output is for the verdicts")
        self.expectations = list(dict.fromkeys(each.expect for each in used))
        self.baselines = baseline_digests((each.analysis, each.expect) for each in used)
        self.bits_needed = max(map(self.plan.bits_needed, self.expectations))

    @property
    def shown_settings(self) -> dict[str, str]:
        plan, config = self.plan.settings, self.config
        usual = {key: value for group in STREAM_GROUPS for key, value in vars(group()).items()}
        values = {**usual, "budget": None, **config.defaults}
        shown = {
            "sources": ", ".join(entry.source.name for entry in config.sources),
            "for": plan.for_ and duration(plan.for_),
            "for_bits": plan.for_bits,
            "false_failure": plan.false_failure,
            "smallest_bias": percent(plan.smallest_bias) if plan.smallest_bias else self._serious,
            "bits_needed": f"{self.bits_needed:,}",
            "max_loss": percent(plan.max_loss),
            "max_downtime": duration(plan.max_downtime),
            **{key: value for key, value in values.items() if key not in _IDLE_KEYS},
            "silence_timeout": duration(values["silence_timeout"]),
            "min_rate": values["min_rate"] and scaled(values["min_rate"], "bit/s"),
            "exact": config.daemon.exact,
        }
        return settings_text(shown | {key: text for key, text in self._layers.items() if text})

    @property
    def terms(self) -> dict[str, str]:
        """What a resumed run must share. The operator and the station may change."""
        config = self.config
        values = {
            **{key.rstrip("_"): value for key, value in asdict(self.plan.settings).items()},
            **{key: config.defaults.get(key) for key in STREAM_KEYS},
            "baseline": ", ".join(sorted(self.baselines.values())),
            "lot": self.labels.lot,
            "sources": ", ".join(sorted(entry.source.name for entry in config.sources)),
            "units": _summary([f"{name}={self.listing[name] or ''}" for name in self.listing]),
            "settings of sources and streams": _summary(
                [f"{key} {text}" for key, text in self._layers.items() if text]
            ),
        }
        text = settings_text(values)
        return {key: text.get(key, "") for key in values if key not in _IDLE_KEYS}

    @property
    def _serious(self) -> str:
        """The faults that a pass rules out if no bias was asked for."""
        faults = (
            f"{percent(CRITICAL_BIAS)}, which is critical"
            if isinstance(each, Fair)
            else each.sensitivity(FIRST_BITS, self.plan.budget(1, each), CATCH_CHANCE).serious_fault
            for each in self.expectations
        )
        return "; ".join(dict.fromkeys(faults))

    @property
    def _layers(self) -> dict[str, str]:
        layers = {entry.source.name: entry.layer for entry in self.config.sources}
        layers |= self.config.streams
        return {f"for {name}": _layer_text(layer) for name, layer in layers.items()}


def _layer_text(layer: Layer) -> str:
    values = {key: each.name if isinstance(each, Path) else each for key, each in layer.items()}
    return ", ".join(f"{key}: {text}" for key, text in sorted(settings_text(values).items()))


def _summary(items: list[str]) -> str:
    digest = hashlib.sha256(ascii(sorted(items)).encode()).hexdigest()[:12]
    return f"a list of {len(items):,} with the digest {digest}" if items else ""
