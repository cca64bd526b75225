"""Rare ops that neither atenc nor PyTorch's decomposition table has, in terms of others."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten

FORMULAS: dict[Any, Callable[..., Any]] = {}


def _formula(*ops: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        FORMULAS.update(dict.fromkeys(ops, function))
        return function

    return register


@_formula(aten._histogramdd_bin_edges.default)
def _bin_edges(
    points: Tensor, bins: Sequence[int], *, range: Sequence[float] | None = None, **_: Any
) -> list[Tensor]:
    edges = []
    for axis, count in enumerate(bins):
        if range is None and points.numel():
            low, high = points[..., axis].aminmax()
        else:
            ends = range[2 * axis : 2 * axis + 2] if range else (0, 1)
            low, high = (points.new_full((), end) for end in ends)
        is_valid = low.isfinite() & high.isfinite() & (low <= high)
        torch._assert_async(is_valid, "expects a finite range that does not fall")
        margin = (low == high) / 2
        low, high = low - margin, high + margin
        edges.append(torch.linspace(low, high, count + 1, dtype=points.dtype, device=points.device))
    return edges


@_formula(aten._histogramdd_from_bin_tensors.default)
def _count_in_bins(
    points: Tensor, bins: Sequence[Tensor], *, weight: Tensor | None = None, density: bool = False
) -> Tensor:
    points = points.reshape(-1, len(bins))
    amounts = points.new_ones(points.shape[0]) if weight is None else weight.flatten()
    places, volumes = [], points.new_ones(())
    for along, edges in zip(points.unbind(1), bins, strict=True):
        amounts = torch.where((along >= edges[0]) & (along <= edges[-1]), amounts, 0)
        places.append(torch.searchsorted(edges[1:-1], along, right=True))
        volumes = volumes.unsqueeze(-1) * edges.diff()
    counts = torch.zeros_like(volumes).index_put(tuple(places), amounts, accumulate=True)
    return counts / counts.sum() / volumes if density else counts


@_formula(aten._histogramdd_from_bin_cts.default)
def _count_in_equal_bins(
    points: Tensor, bins: Sequence[int], *, range: Sequence[float] | None = None, **options: Any
) -> Any:
    return _count_in_bins(points, _bin_edges(points, bins, range=range), **options)


@_formula(aten.histogram.bin_ct, aten.histogram.bins_tensor)
def _histogram(
    self: Tensor, bins: int | Tensor = 100, *, range: Sequence[float] | None = None, **options: Any
) -> tuple[Tensor, Tensor]:
    points = self.reshape(-1, 1)
    edges = bins if isinstance(bins, Tensor) else _bin_edges(points, [bins], range=range)[0]
    return _count_in_bins(points, [edges], **options), edges


# For each reduction, its name in `scatter_reduce`, and its identity.
_SEGMENT_REDUCTIONS = {
    "sum": ("sum", 0),
    "mean": ("sum", 0),
    "prod": ("prod", 1),
    "max": ("amax", -math.inf),
    "min": ("amin", math.inf),
}


@_formula(aten.segment_reduce.default)
def _segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    axis %= data.dim()
    if offsets is None:
        assert lengths is not None
        offsets = torch.nn.functional.pad(lengths.cumsum(-1), (1, 0))
        if not unsafe:
            fits = (lengths >= 0).all() & (offsets[..., -1] == data.shape[axis]).all()
            torch._assert_async(fits, "expects lengths that sum to the size, none negative")
    trailing = (..., *[None] * (data.dim() - axis - 1))
    positions = torch.arange(data.shape[axis], device=data.device).expand(data.shape[: axis + 1])
    # The first and the last segment take what lies outside the offsets.
    segments = torch.searchsorted(offsets, positions, right=True)[trailing].expand_as(data)
    shape = (*data.shape[:axis], offsets.shape[-1] + 1, *data.shape[axis + 1 :])
    combiner, identity = _SEGMENT_REDUCTIONS[reduce]
    start = data.new_full(shape, identity if initial is None else initial)
    result = start.scatter_reduce(axis, segments, data, combiner).narrow(axis, 1, shape[axis] - 2)
    if reduce != "mean":
        return result
    return result / offsets.diff().clamp_min(int(initial is not None))[trailing]


@_formula(aten.hardshrink_backward.default, aten.softshrink_backward.default)
def _shrink_backward(gradient: Tensor, self: Tensor, lambd: float) -> Tensor:
    return torch.where(self.abs() > lambd, gradient, 0)


@_formula(aten._weight_norm_interface_backward.default)
def _weight_norm_backward(
    gradient: Tensor, v: Tensor, g: Tensor, norms: Tensor, dim: int
) -> tuple[Tensor, Tensor]:
    of_g = (gradient * v / norms).sum_to_size(g.shape)
    return g / norms * (gradient - v * of_g / norms), of_g


def _through_distances(gradient: Tensor, gaps: Tensor, p: float, distances: Tensor) -> Tensor:
    """The gradient of each point, from its `gaps` to the others along dimension -2."""
    distances = distances.unsqueeze(-1)
    if p == 0:
        return torch.zeros_like(gaps).sum(-2)
    if p == math.inf:
        slack = distances - gaps.abs()
        shares = torch.where(slack.isnan(), slack, slack == 0)
    else:
        shares = torch.where(gaps == 0, 0, (gaps.abs() / distances) ** (p - 1))
    signs = torch.where(gaps.isnan(), gaps, gaps.sign())
    return (gradient.unsqueeze(-1) * signs * shares).sum(-2)


@_formula(aten._cdist_backward.default)
def _cdist_backward(gradient: Tensor, x1: Tensor, x2: Tensor, p: float, cdist: Tensor) -> Tensor:
    return _through_distances(gradient, x1.unsqueeze(-2) - x2.unsqueeze(-3), p, cdist)


@_formula(aten._pdist_backward.default)
def _pdist_backward(gradient: Tensor, self: Tensor, p: float, pdist: Tensor) -> Tensor:
    count = self.shape[0]
    pairs = tuple(torch.triu_indices(count, count, 1, device=self.device))
    halves = [self.new_zeros(count, count).index_put(pairs, x) for x in (gradient, pdist)]
    gradients, distances = (half + half.T for half in halves)
    is_itself = torch.eye(count, dtype=torch.bool, device=self.device).unsqueeze(-1)
    gaps = torch.where(is_itself, 0, self.unsqueeze(1) - self)
    return _through_distances(gradients, gaps, p, distances)


_MEAN_OF_BAG, _MAX_OF_BAG = 1, 2


def _bags_of(indices: Tensor, offsets: Tensor) -> Tensor:
    positions = torch.arange(indices.shape[0], device=indices.device)
    return torch.searchsorted(offsets, positions, right=True) - 1


@_formula(aten._embedding_bag_backward.default)
def _embedding_bag_backward(
    gradient: Tensor,
    indices: Tensor,
    offsets: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    maximum_indices: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    padding_idx: int = -1,
) -> Any:
    if sparse or scale_grad_by_freq:
        return NotImplemented
    if mode == _MAX_OF_BAG:
        rows = torch.where(bag_size.unsqueeze(1) > 0, gradient, 0)
        zeros = gradient.new_zeros(num_weights, gradient.shape[1])
        return zeros.scatter_add(0, maximum_indices.long(), rows)
    bags = _bags_of(indices, offsets)
    rows = gradient[bags]
    if mode == _MEAN_OF_BAG:
        rows = rows / bag_size[bags].unsqueeze(1)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.unsqueeze(1)
    return aten.embedding_dense_backward(rows, indices, num_weights, padding_idx, False)


@_formula(aten._embedding_bag_per_sample_weights_backward.default)
def _per_sample_weights_backward(
    gradient: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    offset2bag: Tensor,
    mode: int,
    padding_idx: int = -1,
) -> Tensor:
    products = (gradient[_bags_of(indices, offsets)] * weight[indices]).sum(1)
    return torch.where(indices == padding_idx, 0, products)
