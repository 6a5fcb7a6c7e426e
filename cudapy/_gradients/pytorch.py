"""A function of device arrays as an operation of PyTorch's."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .._arrays.conversion import asarray
from .._core import CudaArray
from .._runtime import devices, streams
from . import transforms, trees


@contextlib.contextmanager
def _where(device: Any) -> Iterator[None]:
    """On the tensors' device, and their stream."""
    if device.type == "cpu":
        with devices.device("cpu"):
            yield
    else:
        with devices.device(f"gpu:{device.index}"), streams.Stream(torch.cuda.current_stream(device)):
            yield


def _as_array(tensor: Any) -> CudaArray:
    return asarray(tensor.detach().resolve_conj().resolve_neg())


def _as_tensor(array: CudaArray) -> Any:
    # A copy, since the function may keep the array or return it twice, and PyTorch cannot step backwards.
    return torch.from_dlpack(array.copy())


class _Call:
    """One call, whose tensors PyTorch must be given as a flat list."""

    def __init__(self, fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._fn, self._arguments = fn, (args, kwargs)
        self.tensors = [leaf for leaf in trees.leaves(self._arguments) if isinstance(leaf, torch.Tensor)]
        self.result_model: Any = None
        self._wants_gradients = torch.is_grad_enabled()
        if len({tensor.device for tensor in self.tensors}) != 1:
            raise TypeError("a `torch_function` takes at least one tensor, and all its tensors on one device")

    def on_arrays(self, *arrays: CudaArray) -> tuple[CudaArray, ...]:
        rest = iter(arrays)
        args, kwargs = trees.map_leaves(lambda x: next(rest) if isinstance(x, torch.Tensor) else x, self._arguments)
        # PyTorch has turned this off. Then what comes from a captured parameter could be exported, as a constant.
        with torch.set_grad_enabled(self._wants_gradients):
            result = self._fn(*args, **kwargs)
        self.result_model = trees.outline(result)
        return tuple(transforms.result_arrays(result))

    def run(self, wanted: Sequence[bool]) -> tuple[tuple[Any, ...], Any]:
        """Gives the results' tensors, and the pullback."""
        with _where(self.tensors[0].device):
            # `vjp` copies those that it differentiates.
            arrays = [
                _as_array(each) if own else _as_array(each).copy()
                for each, own in zip(self.tensors, wanted, strict=True)
            ]
            for array, own in zip(arrays, wanted, strict=True):
                if own and not transforms.is_real_floats(array):
                    raise TypeError(
                        f"a tensor of {array.dtype} cannot be differentiated; pass `torch.view_as_real` of it"
                    )
            numbers = tuple(k for k, own in enumerate(wanted) if own)
            results, pullback = transforms.vjp(self.on_arrays, tuple(arrays), numbers)
            return tuple(map(_as_tensor, results)), pullback


class _Operation(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, call: _Call, wanted: list[bool], *tensors: Any) -> tuple[Any, ...]:
        results, context.pullback = call.run(wanted)
        context.device = tensors[0].device
        context.mark_non_differentiable(
            *(each for each in results if not (each.is_floating_point() or each.is_complex()))
        )
        return results

    @staticmethod
    def backward(context: Any, *seeds: Any) -> tuple[Any, ...]:
        if torch.is_grad_enabled():
            raise TypeError("a `torch_function` has no gradient of its gradient; leave out `create_graph=True`")
        with _where(context.device):
            gradients = context.pullback(tuple(None if seed is None else _as_array(seed) for seed in seeds))
            return None, None, *(None if each is None else torch.from_dlpack(each) for each in gradients)


def wrap(fn: Callable[..., Any]) -> Callable[..., Any]:
    def on_tensors(*args: Any, **kwargs: Any) -> Any:
        call = _Call(fn, args, kwargs)
        wanted = [tensor.requires_grad and torch.is_grad_enabled() for tensor in call.tensors]
        results = _Operation.apply(call, wanted, *call.tensors)
        return trees.rebuilt(call.result_model, results)

    # `torch.compile` cannot trace a launch, so it runs this as it is, between two compiled parts.
    untraced: Callable[..., Any] = torch.compiler.disable(on_tensors)
    return untraced
