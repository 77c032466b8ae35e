"""The vectors of the processor that numba compiles for. They change speed, and never a result."""

import llvmlite.binding as llvm
from numba import config

_LEVELS = {"x86-64-v3": "+avx2", "x86-64-v4": "+avx512bw"}


def _features() -> list[str]:
    named: str | None = config.CPU_FEATURES
    features = llvm.get_host_cpu_features().flatten() if named is None else named
    return [*features.split(","), _LEVELS.get(config.CPU_NAME, "")]


_FEATURES = _features()
REGISTER_BYTES = 64 if "+avx512bw" in _FEATURES else 32 if "+avx2" in _FEATURES else 16
REGISTER_WORDS = REGISTER_BYTES // 8
COUNTS_ONES = "+avx512vpopcntdq" in _FEATURES  # of each word in a register, with one instruction
