"""Divides `--memory-limit`, which is for the whole process."""

# Measured on Linux: the libraries, and the batches that are on their way.
_BASE_BYTES = 250_000_000
_TORCH_BYTES = 650_000_000


def for_duckdb(limit: int) -> int:
    return limit // 8


def holds(limit: int, n_bytes: float, *, with_torch: bool) -> bool:
    """Whether rows that need this many bytes can all be in memory."""
    return _BASE_BYTES + with_torch * _TORCH_BYTES + n_bytes <= limit
