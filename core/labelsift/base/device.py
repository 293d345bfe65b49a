"""Where the numeric work runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np
import torch

from labelsift.base.arrays import Array
from labelsift.base.errors import InputError


def find_device(name: str | torch.device = "auto") -> torch.device:
    """The device of that name; "auto" takes CUDA, then Apple's MPS, then the CPU."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind, found in present.items() if found]
    if name == "auto":
        return torch.device(usable[0])
    if str(name).partition(":")[0] not in usable:
        raise InputError(f"This machine has no device '{name}'. Use 'auto' or one of {usable}.")
    return torch.device(name)


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple's GPU (MPS)" if device.type == "mps" else "the CPU"


def use_threads(count: int) -> None:
    """For torch's work in the calling thread, and in threads that start later."""
    torch.get_num_threads()  # a new thread's first call would undo the next line
    torch.set_num_threads(count)


def room(device: torch.device, on_cpu: int) -> int:
    """How many values one step should handle. A GPU wants more, as far as its memory allows."""
    if device.type == "cpu":
        return on_cpu
    cuda = device.type == "cuda"
    memory = torch.cuda.mem_get_info(device)[1] if cuda else torch.mps.recommended_max_memory()
    return min(64 * on_cpu, memory // 256)


def factorable(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix where it is best factorised: CUDA does that fast, and MPS hardly at all."""
    return matrix if matrix.is_cuda else matrix.cpu()


def tensor(array: Array, device: torch.device) -> torch.Tensor:
    """The array on the device, floats as float32. On the CPU it may share memory: only read it."""
    array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
    if array.flags.writeable and min(array.strides, default=0) >= 0:
        return torch.from_numpy(array).to(device)
    return torch.from_numpy(array.copy()).to(device)


def dots(
    first: torch.Tensor, second: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """first @ second.T + bias: the dot product of each row of one with each row of the other.

    On a CPU, a convolution of size one goes to oneDNN, which uses the widest instructions on any
    maker's processor. For large matrices that is two to three times as fast as `@` on AMD's.
    """
    if first.device.type != "cpu" or first.numel() * len(second) < 1 << 23:
        return torch.nn.functional.linear(first, second, bias)
    rows = first.contiguous()[None, :, None].permute(0, 3, 1, 2)
    return torch.conv2d(rows, second.contiguous()[..., None, None], bias)[0, :, :, 0].T


def gram(columns: torch.Tensor) -> torch.Tensor:
    """columns.T @ columns."""
    parts = (part.T.contiguous() for part in columns.split(1024))
    return reduce(torch.Tensor.add_, (dots(part, part) for part in parts))


def one_hot(labels: torch.Tensor, n_classes: int) -> torch.Tensor:
    """(n, K); a blank label gives a row of zeros."""
    return (labels[..., None] == torch.arange(n_classes, device=labels.device)).float()


def summed_by(values: torch.Tensor, labels: torch.Tensor, n_classes: int) -> torch.Tensor:
    """(..., n) values summed by their labels into (..., K), with the same rounding every time."""
    if values.device.type != "cpu":  # whose `index_add_` adds in whichever order its threads arrive
        return values @ one_hot(labels, n_classes)
    return values.new_zeros(*values.shape[:-1], n_classes).index_add_(-1, labels, values)


@contextmanager
def repeatable_convolutions() -> Iterator[None]:
    """Left to itself, cuDNN picks ways of computing gradients that differ from run to run."""
    before, torch.backends.cudnn.deterministic = torch.backends.cudnn.deterministic, True
    try:
        yield
    finally:
        torch.backends.cudnn.deterministic = before


def generator(seed: int) -> torch.Generator:
    """A private source of random numbers. It lives on the CPU, so every device draws alike."""
    return torch.Generator().manual_seed(seed)
