"""The switch for the Triton loss and the captured training step. Neither has run on a GPU."""

import os

from torch import Tensor


def is_fused_cuda(tensor: Tensor) -> bool:
    return tensor.is_cuda and os.environ.get("MILIFT_FUSED_CUDA") == "1"
