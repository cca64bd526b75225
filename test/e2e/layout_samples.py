"""Calls of PyTorch's operators on transposed, channels-last, sliced and expanded tensors."""

import itertools
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils._pytree import tree_map_only

from calls import is_representable, tensors_in
from op_samples import OP_INFOS

IMAGE, VOLUME = (2, 4, 3, 5), (2, 4, 3, 5, 6)


def _in_order(x, *order):
    return torch.empty_permuted(x.shape, order, dtype=x.dtype).copy_(x)


def row_major(x):
    return _in_order(x, *range(x.dim()))


def reverse(x):
    return _in_order(x, *reversed(range(x.dim())))


def transposed(x):
    return row_major(x.mT).mT


def channels_last(x):
    return _in_order(x, 0, *range(2, x.dim()), 1)


def with_gaps(x):
    return channels_last(torch.cat([x, x], 1))[:, : x.shape[1]]


def expanded(x):
    return reverse(x)[:1].expand(x.shape)


# The layout of a call's first tensor, and that of the others.
LAYOUTS = [
    *((each, each) for each in (channels_last, reverse, transposed, with_gaps, row_major)),
    *((channels_last, row_major), (row_major, channels_last), (reverse, transposed)),
    *((row_major, reverse), (expanded, transposed)),
]


def laid_out(given, first, others):
    layouts = itertools.chain([first], itertools.repeat(others))

    def lay_out(x):
        layout = next(layouts)
        return layout(x) if x.dim() > 1 else x.clone()

    return tree_map_only(Tensor, lay_out, given)


def steps_of(tensor):
    """The strides that say where elements lie, which that of a dimension of size 1 does not."""
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride for size, stride in pairs if size > 1 and tensor.numel()]


def _call(function, *shapes):
    return function, tuple(map(torch.rand, shapes)), {}


def _image_calls(shape):
    """OpInfo's samples of these have sizes of 1, which hide the layout."""
    rank, channels = len(shape) - 2, shape[1]
    vector, kernel = (channels,), (channels, channels, *[2] * rank)

    def named(pattern):
        return getattr(F, pattern.format(rank))

    functions = [
        lambda x: F.group_norm(x, 2),
        F.instance_norm,
        lambda x: F.batch_norm(x, None, None, training=True),
        lambda x: F.local_response_norm(x, 2),
        lambda x: x.roll(1, 2),
        lambda x: x.roll((1, 1), (0, 1)),
        lambda x: x.roll(1),
        lambda x: torch.cat([x, x], 1),
        lambda x: torch.stack([x, x], 1),
        lambda x: F.channel_shuffle(x, 2),
        lambda x: F.pixel_shuffle(x, 2),
        lambda x: F.pixel_unshuffle(torch.cat([x, x], -1)[..., :2, :], 2),
        lambda x: F.glu(x, 1),
        lambda x: named("avg_pool{}d")(x, 2, 1),
        lambda x: named("max_pool{}d")(x, 2, 1),
        lambda x: named("max_pool{}d")(x, 2, 1, return_indices=True),
        lambda x: named("max_unpool{}d")(*named("max_pool{}d")(x, 1, return_indices=True), 1),
        lambda x: named("adaptive_avg_pool{}d")(x, 2),
        lambda x: named("adaptive_max_pool{}d")(x, 2, return_indices=True),
        *(
            lambda x, mode=mode: F.pad(x, [1] * 2 * rank, mode)
            for mode in ("constant", "reflect", "replicate", "circular")
        ),
        *(
            lambda x, mode=mode: F.interpolate(x, scale_factor=2, mode=mode)
            for mode in ("nearest", "nearest-exact", ("linear", "bilinear", "trilinear")[rank - 1])
        ),
    ]
    if rank == 2:
        functions += [
            lambda x: F.interpolate(x, (4, 4), mode="bicubic"),
            lambda x: F.interpolate(x, (4, 4), mode="bicubic", antialias=True),
            lambda x: F.interpolate(x, (4, 4), mode="bilinear", antialias=True),
        ]
    return [
        *(_call(function, shape) for function in functions),
        # Without a batch.
        *(_call(function, shape[1:]) for function in functions),
        _call(F.batch_norm, shape, vector, vector, vector, vector),
        _call(F.prelu, shape, vector),
        _call(named("conv{}d"), shape, kernel),
        _call(named("conv{}d"), (1, *shape[1:]), kernel),
        _call(lambda x, weight: named("conv{}d")(x, weight, padding="same"), shape, kernel),
        _call(named("conv_transpose{}d"), shape, kernel),
        _call(lambda x, grid: F.grid_sample(x, grid), shape, (2, *[3] * rank, rank)),
    ]


def _other_calls():
    """Forms that OpInfo has in few samples or none."""
    losses = [F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.huber_loss, F.kl_div, F.soft_margin_loss]
    losses += [F.binary_cross_entropy, F.binary_cross_entropy_with_logits, F.cross_entropy]
    of_a_number = [torch.pow, torch.float_power, torch.remainder, torch.xlogy, torch.special.zeta]
    rows = torch.tensor([[1, 0], [0, 1]])
    return [
        *(_call(lambda x, y, f=f: f(x, y, reduction="none"), IMAGE, IMAGE) for f in losses),
        *(_call(lambda x, f=f: f(2, x), IMAGE) for f in of_a_number),
        *(
            (lambda x, y, f=f: f(x, y, reduction="none"), (torch.rand(IMAGE), _classes()), {})
            for f in (F.nll_loss, F.cross_entropy)
        ),
        (lambda x: F.one_hot(x, 4), (_classes(),), {}),
        *(
            _call(lambda x, f=f: f(x, memory_format=torch.contiguous_format), IMAGE)
            for f in (torch.clone, torch.zeros_like, Tensor.double)
        ),
        _call(lambda x, y: (2 - x, 2 / x, torch.where(x > 0.5, 1.0, y)), IMAGE, IMAGE),
        _call(lambda x, y: (x * y.long(), x.long() < y), IMAGE, IMAGE),
        _call(lambda x: (x.roll(3, 2), x.rot90(2), x.rot90(4), F.pad(x, (0, -1))), IMAGE),
        _call(lambda x: [torch.stack([x, x], dim) for dim in range(5)], IMAGE),
        (lambda x, i: (x[i], x[:, i], x[:, i, i], x[i, :, i[0]]), (torch.rand(IMAGE), rows), {}),
        (lambda x, i: (x[:, x[0, :, :, 0] < 2], x[..., i[0]]), (torch.rand(IMAGE), rows), {}),
    ]


def _classes():
    return torch.randint(IMAGE[1], (IMAGE[0], *IMAGE[2:]))


OWN_ENTRIES = {
    "sequences": partial(_image_calls, IMAGE[:3]),
    "images": partial(_image_calls, IMAGE),
    "volumes": partial(_image_calls, VOLUME),
    "others": _other_calls,
}
ENTRIES = [*OWN_ENTRIES, *OP_INFOS]


def _grown(given):
    """The call on an image, in place of each tensor with the shape of the first."""
    shape = tensors_in(given)[0].shape

    def grow(x):
        if x.shape != shape or not x.numel():
            return x
        return x.flatten()[torch.randint(x.numel(), IMAGE)]

    return tree_map_only(Tensor, grow, given)


def _accepts(function, args, kwargs):
    args, kwargs = laid_out((args, kwargs), row_major, row_major)
    try:
        return is_representable(function(*args, **kwargs))
    except (RuntimeError, IndexError, ValueError, AssertionError):
        return False


def _spread(items, count):
    return items[:: -max(1, len(items) // count)][:count]


def calls_of(entry, count):
    """Functions with their arguments: `count` of the entry's samples, and as many grown ones."""
    if entry in OWN_ENTRIES:
        return [call for call in OWN_ENTRIES[entry]() if _accepts(*call)]
    info = OP_INFOS[entry]
    dtypes = [x for x in (torch.float32, torch.int64) if x in info.supported_dtypes("cpu")]
    samples = list(info.sample_inputs("cpu", dtypes[0])) if dtypes else []
    samples = [((x.input, *x.args), x.kwargs) for x in samples]
    samples = [x for x in samples if is_representable(x) and tensors_in(x)]
    plain = [x for x in samples if any(len(steps_of(tensor)) > 1 for tensor in tensors_in(x))]
    grown = [x for x in map(_grown, _spread(samples, 4 * count)) if _accepts(info.op, *x)]
    return [(info.op, *x) for x in (*_spread(grown, count), *_spread(plain, count))]
