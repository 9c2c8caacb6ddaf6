"""Gradients that split a value exactly into a term for each input."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.overrides import TorchFunctionMode


class FrozenScales(TorchFunctionMode):
    """A context in which gradients treat the lengths of vectors and the weights of a softmax as constants.

    Poolings, spaces and shrinking are then affine, so input times gradient is each input's exact term. This is the
    detach rule of Ali et al., "XAI for Transformers: Better Explanations through Conservative Propagation" (2022).
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is normalize:
            return args[0] / args[0].detach().norm(dim=kwargs["dim"], keepdim=True).clamp(min=kwargs["eps"])
        result = func(*args, **kwargs)
        return result.detach() if func in (Tensor.norm, Tensor.softmax) else result


def gradients(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], directions: Sequence[Tensor]
) -> list[Tensor]:
    """Return each input's gradients along the rows of the outputs' `directions`, as (rows, *the input's shape)."""
    found = torch.autograd.grad(outputs, inputs, directions, True, allow_unused=True, is_grads_batched=True)
    return [
        each.new_zeros(len(directions[0]), *each.shape) if gradient is None else gradient
        for each, gradient in zip(inputs, found, strict=True)
    ]
