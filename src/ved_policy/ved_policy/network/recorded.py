"""Sampling on a GPU is thousands of small kernels, which take longer to launch than to run."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor


class Recorded:
    """A function of CUDA tensors whose shapes never change, replayed as one graph."""

    def __init__(self, function: Callable[..., Tensor], *inputs: Tensor) -> None:
        self._inputs, self._lock = [tensor.clone() for tensor in inputs], threading.Lock()
        # What the first call sets up, such as tables and cuBLAS, cannot be recorded.
        function(*self._inputs)
        self._graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream(inputs[0].device)
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._output = function(*self._inputs)

    def __call__(self, *inputs: Tensor) -> Tensor:
        """Return the result on the CPU."""
        with self._lock:
            for recorded, tensor in zip(self._inputs, inputs, strict=True):
                recorded.copy_(tensor)
            self._graph.replay()
            return self._output.cpu()
