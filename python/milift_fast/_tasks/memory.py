"""Divides the memory limit, which is for the whole process."""

import math
import re
from typing import NamedTuple

from .._inputs import whole_number
from .._messages import UsageError, option

# Measured on Linux: the libraries, and the batches that are on their way.
_BASE_BYTES = 250_000_000
_TORCH_BYTES = 650_000_000


class Memory(NamedTuple):
    limit: float = math.inf  # in bytes

    @classmethod
    def of(cls, limit: str | int) -> "Memory":
        """From a number of bytes, or from text such as `4GB`."""
        if not isinstance(limit, str):
            return cls(whole_number("memory_limit", limit))
        if not (size := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([MGT])(I?)B?", limit.upper())):
            raise UsageError(
                f"{option('memory_limit')} is {limit!r}; give a size with its unit, such as 800MB "
                "or 4GB"
            )
        return cls(float(size[1]) * (1024 if size[3] else 1000) ** (2 + "MGT".index(size[2])))

    @property
    def for_duckdb(self) -> int:
        return int(self.limit) // 8

    def holds(self, n_bytes: float, *, with_torch: bool = False) -> bool:
        """Whether rows that need this many bytes can all be in memory."""
        return _with_libraries(n_bytes, with_torch) <= self.limit

    def n_rows_held(self, bytes_per_row: float) -> float:
        return (self.limit - _BASE_BYTES) / bytes_per_row

    def require(self, n_bytes: float, work: str, *, with_torch: bool = False) -> None:
        if not self.holds(n_bytes, with_torch=with_torch):
            needed = _with_libraries(n_bytes, with_torch) / 1e9 + 0.05
            raise ValueError(
                f"{work} holds every row in memory, which takes about {needed:.1f}GB here; raise "
                f"{option('memory_limit')}, or use a sample of the rows"
            )


def _with_libraries(n_bytes: float, with_torch: bool) -> float:
    return _BASE_BYTES + (_TORCH_BYTES if with_torch else 0) + n_bytes
