"""AUUC over rows that arrive in chunks."""

import copy
import hashlib
import sys
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from .. import _core, _inputs
from .._data import scored_rows
from .._inputs import WeightKind
from .._results import Curve, Evaluation, QuantileTable
from .kept_rows import DAMAGED, KeptRows
from .results import curve_of, evaluation_of, quantile_table_of
from .source import ScoredRows, measured

_FORMAT_VERSION = 1


@dataclass
class Contents:
    """What a stream has seen, as another stream reads it in a merge."""

    state: KeptRows | _core.Stream
    has_propensity: bool | None = None  # None until the first row
    spans_ranks: bool = False


class StreamingAUUC:
    """AUUC with separate ranking, over any number of rows, in under 32 MB.

    Rows are summed into fine score bins, so only their order inside a bin is lost, and
    `error_bound()` says how much that can matter. No score range is needed in advance. With
    unweighted 0/1 outcomes the result is bit-identical however the rows are split or merged.
    Streams pickle, so that workers can fill one each and send it back to be merged.

    Args:
        exact: Keep every row and give exactly `auuc`'s result. Memory then grows with the rows.
        weight_kind: What `sample_weight` means for intervals: `"sampling"` or `"frequency"`.

    >>> stream = StreamingAUUC()
    >>> stream.update([1, 0], [0.9, 0.8], [1, 0])
    >>> stream.update([0, 0], [0.2, 0.1], [1, 0])
    >>> stream.compute(), stream.error_bound()
    (0.375, 0.0)
    """

    # Pickles name the class by this path, which outlives the package's inner layout.
    __module__ = "milift_fast"

    def __init__(self, *, exact: bool = False, weight_kind: WeightKind = "sampling") -> None:
        self.exact = bool(exact)
        self.weight_kind = weight_kind
        self.reset()

    def reset(self) -> None:
        """Forget every row."""
        frequency = _inputs.is_frequency(self.weight_kind)
        state = KeptRows(frequency) if self.exact else _core.Stream(frequency)
        self.contents = Contents(state)

    def update(
        self,
        y_true: ArrayLike,
        uplift: ArrayLike,
        treatment: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
    ) -> None:
        """Add rows, given as to `auuc`; tensors may be on any device.

        A chunk may be empty or hold one arm. If this raises, the stream is as it was.
        """
        scores, rows = scored_rows(
            y_true, uplift, treatment, sample_weight, propensity, self.weight_kind
        )
        if not len(scores):
            _core.check_rows(scores, rows, "y_true")
            return
        self._require_propensity_throughout(propensity is not None)
        self.contents.state.update(scores, rows)
        self.contents.has_propensity = propensity is not None

    def merge(self, other: "StreamingAUUC") -> Self:
        """Add the rows that `other` has seen to this stream, in place; `other` is unchanged."""
        if not isinstance(other, StreamingAUUC):
            raise TypeError(f"other is a {type(other).__name__}; pass another StreamingAUUC")
        if (self.exact, self.weight_kind) != (other.exact, other.weight_kind):
            raise ValueError(f"other is {other!r} but this is {self!r}; give both the same options")
        contents = copy.copy(self).contents if other is self else other.contents
        if contents.has_propensity is not None:
            self._require_propensity_throughout(contents.has_propensity)
            # The options match, so both states are of one class.
            self.contents.state.merge(contents.state)  # type: ignore[arg-type]
            self.contents.has_propensity = contents.has_propensity
        self.contents.spans_ranks |= contents.spans_ranks
        return self

    def merged_across_ranks(self, group: Any = None) -> "StreamingAUUC":
        """A new stream with the rows of every `torch.distributed` rank, each counted once.

        Every rank of `group` must call this, and gets the same result. This stream is unchanged,
        so it can be fed and merged again. With no process group, the result is a copy.
        """
        if self.contents.spans_ranks:
            raise ValueError(
                "this stream already holds every rank's rows, which would be counted again; call "
                "merged_across_ranks() on each rank's own stream"
            )
        total = StreamingAUUC(exact=self.exact, weight_kind=self.weight_kind)
        if distributed := _process_groups():
            # One rank's state at a time keeps memory flat, and the order of sums the same.
            for rank in range(distributed.get_world_size(group)):
                box = [self]
                distributed.broadcast_object_list(box, group=group, group_src=rank)
                total.merge(box[0])
        else:
            total.merge(self)
        total.contents.spans_ranks = True
        return total

    def compute(self) -> float:
        """The AUUC of all rows so far, to within `error_bound()`."""
        return measured(_core.auuc(self._source()))[0]

    def error_bound(self) -> float:
        """The most by which `compute()` can differ from `auuc` on the same rows.

        This is a guarantee about binning, up to float64 rounding. Sampling noise is not in it.
        """
        source = self._source()
        if isinstance(source, _core.Stream):
            return source.error_bound()
        _core.auuc(source)  # there is no bound on a result that cannot be computed
        return 0.0

    def evaluate(self, *, level: float = 0.95) -> Evaluation:
        """What `milift_fast.evaluate` gives, with the rows of a bin taken as tied."""
        return evaluation_of(self._source(), level)[0]

    def uplift_curve(self, *, n_points: int | None = None, level: float = 0.95) -> Curve:
        """What `milift_fast.uplift_curve` gives, with the rows of a bin taken as tied."""
        return curve_of(self._source(), None, n_points, level)

    def uplift_by_quantile(self, *, n_quantiles: int = 10, level: float = 0.95) -> QuantileTable:
        """What `milift_fast.uplift_by_quantile` gives, with the rows of a bin taken as tied."""
        return quantile_table_of(self._source(), n_quantiles, level)

    def __repr__(self) -> str:
        return f"StreamingAUUC(exact={self.exact}, weight_kind={self.weight_kind!r})"

    def __getstate__(self) -> dict[str, Any]:
        stored = {
            "format": _FORMAT_VERSION,
            "exact": self.exact,
            "weight_kind": self.weight_kind,
            "has_propensity": self.contents.has_propensity,
            "spans_ranks": self.contents.spans_ranks,
            "state": self.contents.state.to_bytes(),
        }
        return stored | {"sha256": _digest(stored)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored.get("format", 0) > _FORMAT_VERSION:
            raise ValueError(
                f"this stream state has format {stored['format']}, newer than {_FORMAT_VERSION}; "
                "upgrade milift_fast"
            )
        if stored.get("sha256") != _digest(stored):
            raise ValueError(DAMAGED.format("its checksum is wrong"))
        self.exact = stored["exact"]
        self.weight_kind = stored["weight_kind"]
        state: KeptRows | _core.Stream
        if self.exact:
            state = KeptRows.from_bytes(stored["state"], _inputs.is_frequency(self.weight_kind))
        else:
            state = _core.Stream.from_bytes(stored["state"])
        self.contents = Contents(state, stored["has_propensity"], stored["spans_ranks"])

    def _source(self) -> ScoredRows | _core.Stream:
        if self.contents.has_propensity is None:
            raise ValueError("the stream has no rows; call update() first")
        distributed = _process_groups()
        if distributed and distributed.get_world_size() > 1 and not self.contents.spans_ranks:
            _inputs.warn(
                "this stream holds only this rank's rows, and AUUCs cannot be averaged; use "
                "stream.merged_across_ranks(), on every rank",
                UserWarning,
            )
        state = self.contents.state
        return state.scored_rows() if isinstance(state, KeptRows) else state

    def _require_propensity_throughout(self, has_propensity: bool) -> None:
        if self.contents.has_propensity not in (None, has_propensity):
            raise ValueError(
                "propensity is given for some rows of this stream but not for others, which "
                "would weigh them unequally; give it with every chunk or with none"
            )


def _process_groups() -> Any:
    """`torch.distributed`, if this process has joined a group. Torch is never imported for it."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def _digest(stored: dict[str, Any]) -> str:
    names = "format", "exact", "weight_kind", "has_propensity", "spans_ranks"
    digest = hashlib.sha256(" ".join(str(stored.get(name)) for name in names).encode())
    digest.update(stored.get("state", b""))
    return digest.hexdigest()
