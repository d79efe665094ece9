"""Training steps replayed as CUDA graphs, which launch all of a step's kernels at once."""

import warnings
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ._batch import Batch

# Adam's moments, cuBLAS's workspace and Triton's binaries must exist before a capture.
_WARM_UP_STEPS = 3
# Each graph keeps a step's memory, and shards can end in batches of many sizes.
_MAX_GRAPHS_PER_PHASE = 4


class _Graph(NamedTuple):
    batch: Batch  # a graph reads and writes fixed addresses
    loss: Tensor
    replay: Callable[[], None]


class CapturedUpdates:
    """Does what `update` does, with a graph for each phase and batch size that keeps recurring."""

    def __init__(self, update: Callable[[Batch, str], Tensor], cuda: "CudaGraphs") -> None:
        self._update = update
        self._cuda = cuda
        self._graphs: dict[tuple[str, int], _Graph] = {}
        self._n_seen = Counter[tuple[str, int]]()

    def __call__(self, batch: Batch, phase: str) -> Tensor:
        kind = phase, batch.n_rows
        self._n_seen[kind] += 1
        with torch.cuda.device_of(batch.y):
            if kind not in self._graphs:
                n_graphs = sum(captured == phase for captured, _ in self._graphs)
                if self._n_seen[kind] <= _WARM_UP_STEPS or n_graphs == _MAX_GRAPHS_PER_PHASE:
                    return self._cuda.warm_up(lambda: self._update(batch, phase))
                fixed = batch.map(Tensor.clone)
                loss, replay = self._cuda.capture(lambda: self._update(fixed, phase))
                self._graphs[kind] = _Graph(fixed, loss, replay)
            graph = self._graphs[kind]
            for fixed_part, part in zip(graph.batch, batch, strict=True):
                if fixed_part is not None and part is not None:
                    fixed_part.copy_(part)
            graph.replay()
            return graph.loss.clone()


class CudaGraphs:
    """The calls to CUDA. Warm-ups and captures must both keep off the default stream."""

    def __init__(self, device: torch.device) -> None:
        self._side = torch.cuda.Stream(device)

    def warm_up(self, work: Callable[[], Tensor]) -> Tensor:
        main = torch.cuda.current_stream()
        self._side.wait_stream(main)
        with torch.cuda.stream(self._side), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            result = work()
        main.wait_stream(self._side)
        return result.clone()

    def capture(self, work: Callable[[], Tensor]) -> tuple[Tensor, Callable[[], None]]:
        """Records `work` without doing it. Returns where its result will be, and how to do it."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._side):
            result = work()
        return result, graph.replay
