"""Divides `--memory-limit`, which is for the whole process."""

# Measured on Linux: the libraries, and the batches that are on their way.
_BASE_BYTES = 250_000_000
_TORCH_BYTES = 650_000_000


def for_duckdb(limit: int) -> int:
    return limit // 8


def holds(limit: int, n_bytes: float, *, with_torch: bool) -> bool:
    """Whether rows that need this many bytes can all be in memory."""
    return _BASE_BYTES + with_torch * _TORCH_BYTES + n_bytes <= limit


def require(limit: int, n_bytes: float, work: str, *, with_torch: bool) -> None:
    if not holds(limit, n_bytes, with_torch=with_torch):
        needed = (_BASE_BYTES + with_torch * _TORCH_BYTES + n_bytes) / 1e9 + 0.05
        raise ValueError(
            f"{work} holds every row in memory, which takes about {needed:.1f}GB here; raise "
            "--memory-limit, or use a sample of the rows"
        )
