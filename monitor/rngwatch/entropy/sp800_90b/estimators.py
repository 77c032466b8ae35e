"""All ten estimators on a capture, and the figure that section 3.1.3 draws from them."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass

from rngwatch.entropy.sp800_90b.collision import collision
from rngwatch.entropy.sp800_90b.compression import compression
from rngwatch.entropy.sp800_90b.lag import lag
from rngwatch.entropy.sp800_90b.lrs import lrs
from rngwatch.entropy.sp800_90b.lz78y import lz78y
from rngwatch.entropy.sp800_90b.markov import markov
from rngwatch.entropy.sp800_90b.most_common_value import most_common_value
from rngwatch.entropy.sp800_90b.multi_mcw import multi_mcw
from rngwatch.entropy.sp800_90b.multi_mmc import multi_mmc
from rngwatch.entropy.sp800_90b.symbols import alphabet_size, as_bitstring, as_symbols
from rngwatch.entropy.sp800_90b.t_tuple import t_tuple
from rngwatch.entropy.sp800_90b.tuple_counts import count_tuples
from rngwatch.entropy.threads import thread_pool
from rngwatch.support.jit import Bytes

TITLES = {
    "most_common_value": "Most common value",
    "collision": "Collision",
    "markov": "Markov",
    "compression": "Compression",
    "t_tuple": "t-tuple",
    "lrs": "Longest repeated substring",
    "multi_mcw": "MultiMCW",
    "lag": "Lag",
    "multi_mmc": "MultiMMC",
    "lz78y": "LZ78Y",
}
WIDEST_SAMPLE = 8

ByEstimator = Mapping[str, float | None]
OnShare = Callable[[float], None]
"""Is given the share of the work that is done."""

_FOR_ALL = multi_mmc, lz78y, lag, multi_mcw, most_common_value  # the slowest first
_FOR_BITS = compression, collision, markov


@dataclass(frozen=True)
class Estimates:
    """What each estimator gives, or None where it does not run."""

    width: int
    literal: ByEstimator  # bits a sample
    bitstring: ByEstimator  # bits a bit

    @property
    def assessed(self) -> float:
        """The lowest estimate, in bits a sample."""
        return min(lowest(self.literal), self.width * lowest(self.bitstring), self.width)


def lowest(estimates: ByEstimator) -> float:
    return min((each for each in estimates.values() if each is not None), default=float("inf"))


def estimate(samples: Bytes, width: int, on_share: OnShare = lambda _: None) -> Estimates:
    """Return the estimates of samples of 1 to 8 bits. Two-valued ones are their own bitstring."""
    symbols = as_symbols(samples)
    if alphabet_size(symbols) == 2:
        return Estimates(width, run_estimators([symbols], on_share)[0], dict.fromkeys(TITLES))
    bitstring, literal = run_estimators([as_bitstring(samples, width), symbols], on_share)
    return Estimates(width, literal, bitstring)


def run_estimators(sequences: Sequence[Bytes], on_share: OnShare) -> list[ByEstimator]:
    """Return the estimates of each sequence of symbols, worked out on threads."""
    results: list[dict[str, float | None]] = [dict.fromkeys(TITLES) for _ in sequences]
    with thread_pool() as pool:
        jobs = {}
        for symbols, result in zip(sequences, results, strict=True):
            jobs[pool.submit(_by_tuples, symbols)] = result, len(symbols)
            for estimator in _FOR_ALL + _FOR_BITS * (alphabet_size(symbols) == 2):
                jobs[pool.submit(_by_one, estimator, symbols)] = result, len(symbols)
        done, work = 0, sum(size for _, size in jobs.values())
        on_share(0)
        for job in as_completed(jobs):
            result, size = jobs[job]
            result.update(job.result())
            on_share((done := done + size) / work)
    return [*results]


def _by_tuples(symbols: Bytes) -> ByEstimator:
    counts = count_tuples(symbols)
    return {"t_tuple": t_tuple(counts), "lrs": lrs(counts)}


def _by_one(estimator: Callable[[Bytes], float | None], symbols: Bytes) -> ByEstimator:
    return {estimator.__name__: estimator(symbols)}
