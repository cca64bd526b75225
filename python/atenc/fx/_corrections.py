"""Formulas in place of those in PyTorch's decomposition table that differ from eager's kernels.

Most differ in where a NaN goes. Where eager's vector and scalar loops disagree on that, these
follow the vector loop, which takes all but the last few elements of a tensor.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp.decompositions import pw_cast_for_opmath

aten = torch.ops.aten

_NO_REDUCTION, _MEAN = 0, 1


def _scale_of(reduction: int, self: Tensor) -> float:
    return 1 / self.numel() if reduction == _MEAN and self.numel() else 1


def _smooth_l1_backward(
    gradient: Tensor, self: Tensor, target: Tensor, reduction: int, beta: float
) -> Tensor:
    error = self - target
    slope = torch.where(error <= -beta, -1, torch.where(error >= beta, 1, error / beta))
    return slope * gradient * _scale_of(reduction, self)


def _soft_margin_backward(
    gradient: Tensor, self: Tensor, target: Tensor, reduction: int = _MEAN
) -> Tensor:
    odds = (-target * self).exp()
    return target * odds * -_scale_of(reduction, self) / (odds + 1) * gradient


def _nll_loss_backward(
    gradient: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    """The other classes get 0, even from a gradient that is not finite."""
    dim = 1 if self.dim() > 1 else 0
    labels = (target.unsqueeze(1) if dim else target).long()
    shape = [-1 if each == dim else 1 for each in range(self.dim())]
    if reduction == _MEAN:
        gradient = gradient / total_weight
    elif reduction == _NO_REDUCTION and dim:
        gradient = gradient.unsqueeze(1)
    if weight is not None:
        gradient = gradient * weight.reshape(shape)
    classes = torch.arange(self.shape[dim], device=self.device).view(shape)
    return torch.where((classes == labels) & (labels != ignore_index), -gradient, 0)


def _elu_backward(
    gradient: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor
) -> Tensor:
    below = x + alpha * scale if is_result else alpha * scale * (x * input_scale).exp()
    return torch.where(x > 0, gradient * scale, gradient * input_scale * below)


def _hardswish_backward(gradient: Tensor, self: Tensor) -> Tensor:
    return torch.where(self <= -3, 0, torch.where(self >= 3, gradient, gradient * (self / 3 + 0.5)))


def _hardtanh_backward(gradient: Tensor, self: Tensor, min_val: float, max_val: float) -> Tensor:
    return torch.where((self > min_val) & (self < max_val), gradient, 0)


def _hinge(margins: Tensor, is_counted: Tensor) -> Tensor:
    """Unlike `clamp_min`, it drops a NaN, and has no slope at 0."""
    return torch.where(is_counted & (margins > 0), margins, 0)


def _reduce(losses: Tensor, reduction: int) -> Tensor:
    if reduction == _NO_REDUCTION:
        return losses
    return losses.mean() if reduction == _MEAN else losses.sum()


def _multi_margin_loss(
    self: Tensor,
    target: Tensor,
    p: float = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: int = _MEAN,
) -> Tensor:
    scores, labels = torch.atleast_2d(self), target.reshape(-1, 1)
    count = scores.shape[-1]
    torch._check(p in (1, 2), lambda: f"expects 'p' to be 1 or 2, but it is {p}")
    torch._check(
        scores.dim() == 2 and target.dim() < 2 and labels.shape[0] == scores.shape[0] and count > 0,
        lambda: f"expects a label for each row of {self.shape}, but has shape {target.shape}",
    )
    is_other = torch.arange(count, device=self.device) != labels
    losses = _hinge(margin - scores.gather(1, labels) + scores, is_other) ** p
    if weight is not None:
        torch._check(weight.numel() == count, lambda: f"expects {count} weights")
        losses = losses * weight.reshape(-1)[labels]
    losses = losses.mean(1)
    return _reduce(losses if target.dim() else losses[0], reduction)


def _multilabel_margin_loss(
    self: Tensor, target: Tensor, reduction: int = _MEAN
) -> tuple[Tensor, Tensor]:
    scores, labels = torch.atleast_2d(self, target)
    torch._check(
        scores.dim() == 2 and target.shape == self.shape and scores.shape[1] > 0,
        lambda: f"expects labels of shape {self.shape}, but has shape {target.shape}",
    )
    count = scores.shape[1]
    is_valid = ((labels >= -1) & (labels < count)).all()
    torch._assert_async(is_valid, "expects labels that name a class, or are -1")
    # A row's labels end at its first -1.
    is_listed = (labels < 0).cumsum(1) == 0
    labels = torch.where(is_listed, labels, -1)
    is_target = (labels.unsqueeze(2) == torch.arange(count, device=self.device)).any(1)
    margins = 1 - scores.gather(1, labels.clamp_min(0)).unsqueeze(2) + scores.unsqueeze(1)
    losses = _hinge(margins, is_listed.unsqueeze(2) & ~is_target.unsqueeze(1)).sum((1, 2)) / count
    losses = _reduce(losses if self.dim() == 2 else losses[0], reduction)
    return losses, is_target.to(self.dtype).view(target.shape)


CORRECTIONS: dict[Any, Callable[..., Any]] = {
    aten.smooth_l1_loss_backward.default: pw_cast_for_opmath(_smooth_l1_backward),
    aten.soft_margin_loss_backward.default: pw_cast_for_opmath(_soft_margin_backward),
    aten.nll_loss_backward.default: _nll_loss_backward,
    aten.nll_loss2d_backward.default: _nll_loss_backward,
    aten.elu_backward.default: pw_cast_for_opmath(_elu_backward),
    aten.hardswish_backward.default: pw_cast_for_opmath(_hardswish_backward),
    aten.hardtanh_backward.default: pw_cast_for_opmath(_hardtanh_backward),
    aten.multi_margin_loss.default: _multi_margin_loss,
    aten.multilabel_margin_loss_forward.default: _multilabel_margin_loss,
    aten.multilabel_margin_loss.default: lambda *args: _multilabel_margin_loss(*args)[0],
}
