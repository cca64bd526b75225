"""The ATen calls that PyTorch's OpInfo samples make, and some that they lack."""

import contextlib
import functools
import itertools
import math
import zlib
from pathlib import Path

import torch
import torch.nn.functional as F
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.testing._internal.common_methods_invocations import op_db

from atenc.fx._encoding import DTYPES
from calls import copied, record, record_refusal

aten = torch.ops.aten

OP_INFOS = {info.full_name: info for info in op_db}
OTHER_DTYPES = [dtype for dtype in DTYPES if dtype != torch.float32 and not dtype.is_complex]
# atenc computes with these even where eager has no kernel yet. test_complex.py checks the values.
WIDE_UNSIGNED = {torch.uint16, torch.uint32, torch.uint64}
# The size of the fixed sample, for each entry.
F32_SAMPLES, DTYPES_WITH_A_SAMPLE = 4, 4
SAMPLES_OF_A_REFUSED_DTYPE = 6


def read_list(name):
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def _calls_of(info, sample, is_thorough):
    """If it is thorough, this adds the op's decomposition, other names and in-place form."""

    def run(function, first=sample.input, decomposes=False):
        return record(lambda: function(first, *sample.args, **sample.kwargs), decomposes)

    calls = run(info.op, decomposes=is_thorough)
    if not is_thorough:
        return calls
    ops = {call.op for call in calls if not call.is_step}
    calls += [call for alias in info.aliases for call in run(alias.op) if call.op not in ops]
    if info.inplace_variant and not sample.broadcasts_input:
        # Eager refuses a result that does not fit the input's dtype, and overlapping elements.
        with contextlib.suppress(RuntimeError):
            calls += run(info.inplace_variant, copied(sample.input))
    return calls


def _samples(info, dtype):
    if dtype not in info.supported_dtypes("cpu"):
        return []
    return list(info.sample_inputs("cpu", dtype))


def sampled_calls(entry, everything):
    """The calls of an entry's samples: all of them, or a choice that its name fixes."""
    info = OP_INFOS[entry]
    turn = zlib.crc32(entry.encode())
    others = [dtype for dtype in OTHER_DTYPES if dtype in info.supported_dtypes("cpu")]
    if not everything:
        others = _spread(others, DTYPES_WITH_A_SAMPLE, turn)
    calls = []
    for place, dtype in enumerate([torch.float32, *others]):
        samples = _samples(info, dtype)
        if not everything:
            samples = _spread(samples, 1 if place else F32_SAMPLES, turn // 16 + place)
        for sample in samples:
            calls += _calls_of(info, sample, is_thorough=everything or not calls)
    return calls


def refused_calls(entry):
    """Calls with a dtype that eager takes neither on the CPU nor on CUDA, whose graphs run too."""
    info = OP_INFOS[entry]
    taken = {*info.supported_dtypes("cpu"), *info.supported_dtypes("cuda")}
    samples = []
    for dtype in [torch.float32, *OTHER_DTYPES]:
        # Some entries cannot even draw samples of such a dtype.
        with contextlib.suppress(Exception):
            if dtype not in taken | WIDE_UNSIGNED:
                drawn = info.sample_inputs("cpu", dtype)
                samples += itertools.islice(drawn, SAMPLES_OF_A_REFUSED_DTYPE)
    runs = [functools.partial(info.op, x.input, *x.args, **x.kwargs) for x in samples]
    return [call for call in map(record_refusal, runs) if call]


def _spread(items, count, turn):
    if len(items) <= count:
        return items
    return [items[(turn + i * len(items) // count) % len(items)] for i in range(count)]


@functools.cache
def tolerance_of(entry, dtype):
    """The entry's own override of PyTorch's default tolerance, if it has one for the CPU."""
    limits = {}
    for item in OP_INFOS[entry].decorators:
        if getattr(item, "device_type", None) not in (None, "cpu"):
            continue
        if not getattr(item, "active_if", True) or dtype not in (
            getattr(item, "dtypes", None) or [dtype]
        ):
            continue
        for decorator in getattr(item, "decorators", [item]):
            if isinstance(decorator, toleranceOverride) and dtype in decorator.d:
                limits = decorator.d[dtype]._asdict()
            elif isinstance(decorator, precisionOverride) and dtype in decorator.d:
                limits = {"atol": decorator.d[dtype], "rtol": 0}
    if not limits:
        return {}
    rtol, atol = torch.testing._comparison.default_tolerances(dtype)
    return {"rtol": max(rtol, limits["rtol"]), "atol": max(atol, limits["atol"])}


def calls_by_hand(entry):
    """Without those that draw the inputs."""
    drawing = (aten.randn, aten.randint)
    return [c for c in record(WRITTEN_BY_HAND[entry]) if c.op.overloadpacket not in drawing]


def _overloads_with_numbers():
    x, n = torch.randn(3, 5), torch.randint(1, 99, (3, 5))
    comparisons = ("eq", "ne", "lt", "le", "gt", "ge")
    for name in ("add", "sub", "mul", "div", "fmod", "remainder", "fill", *comparisons):
        getattr(aten, name).Scalar(x, 0.75)
        getattr(aten, name).Scalar(n, 7)
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
        getattr(aten, name).Scalar(n, 12)
    aten.div.Scalar_mode(x, -0.3, rounding_mode="floor")
    aten.pow.Scalar(2.5, x)
    aten.pow.Tensor_Scalar(x, 3)
    aten.where.ScalarOther(x > 0, x, -1.5)
    aten.scatter.value(x, 1, n[:, :2] % 5, 4.0)
    aten.__and__.Tensor(n, n.flip(0))


def _overloads_of_reductions():
    x = torch.randn(3, 4, 5)
    aten.any.default(x > 2)
    aten.any.dim(x > 1, 1)
    aten.any.dims(x > 1, [0, 2])
    aten.mean.default(x)
    aten.mean.dim(x, [1], True)
    aten.sum.default(x)
    aten.sum.dim_IntList(x, [0, 2])
    aten.prod.default(x[0])
    aten.prod.dim_int(x, 1)
    aten.var.dim(x, [1], False)
    aten.var.correction(x, [2], correction=2)
    aten.min.other(x, x.flip(0))
    aten.sort.default(x, 1, True)


def _overloads_of_layers():
    x, scale, shift = torch.randn(2, 4, 5, 6), torch.randn(4), torch.randn(4)
    variance = scale.abs() + 0.1
    aten._native_batch_norm_legit.default(x, scale, shift, shift + 1, variance, False, 0.1, 1e-5)
    aten._native_batch_norm_legit.no_stats(x, scale, shift, True, 0.1, 1e-5)
    aten._native_batch_norm_legit_no_training(x, scale, shift, shift + 1, variance, 0.1, 1e-5)
    aten.native_group_norm(x, scale, shift, 2, 4, 30, 2, 1e-5)
    aten.native_dropout(x, 0.5, False)
    aten.dropout(x, 0.5, False)
    aten._adaptive_avg_pool2d(x, [3, 4])
    aten._adaptive_avg_pool3d(x, [3, 2, 4])
    aten.max_pool2d(x, [3, 3], [2, 2], [1, 1])
    aten.max_pool2d_with_indices(x, [2, 3])
    aten.max_pool3d_with_indices(x, [2, 2, 3])
    aten.upsample_bilinear2d.vec(x, None, False, [1.5, 2.0])
    aten.upsample_nearest2d.vec(x, [7, 4], None)
    aten.col2im(torch.randn(2, 8, 12), [4, 5], [2, 2], [1, 1], [0, 0], [1, 1])
    aten._cdist_forward(x[0], x[1], 3.0, None)
    aten._pdist_forward(x[0, 0], 2.0)
    aten._embedding_bag(x[0, 0], torch.tensor([4, 0, 2, 2, 1]), torch.tensor([0, 2]), False, 1)
    for rank in (1, 2, 3):
        image = torch.randn(2, *[4] * (rank + 1))
        getattr(aten, f"reflection_pad{rank}d")(image, [1, 3] * rank)
        getattr(aten, f"replication_pad{rank}d")(image, [2, 1] * rank)


def _overloads_of_views_and_copies():
    x = torch.randn(3, 1, 4)
    aten.alias(x)
    aten.lift_fresh_copy(x)
    aten.detach_(x.clone())
    aten.copy.default(x, torch.arange(4))
    aten.contiguous(x.transpose(0, 2))
    aten.squeeze.dim(x, 1)
    aten.squeeze.dims(x, [0, 1])
    aten.split.Tensor(x, 3, 2)
    aten.resize_(x.clone(), [2, 5])
    aten.to.device(x, "cpu", torch.float16)
    aten.to.dtype(x, torch.float64)
    aten.to.dtype_layout(x, dtype=torch.int8)
    aten._to_copy(x, dtype=torch.bfloat16)
    aten.type_as(x, torch.arange(2))
    aten._assert_tensor_metadata(x, dtype=torch.float32)
    aten._local_scalar_dense(x[0, 0, 0])
    aten.arange.default(5)
    aten.arange.start_step(1, 9, 3)
    aten.atan2.out(x, x.flip(0), out=torch.zeros(3, 1, 4))


def _views_as_other_dtypes():
    x = torch.randn(3, 2, 8)
    for source, target in itertools.permutations(
        (torch.uint8, torch.float16, torch.bfloat16, torch.int32, torch.float32, torch.int64), 2
    ):
        (x * 30).abs().to(source).view(target)
    aten.view_copy.dtype((-x).double(), torch.int8).view(torch.int16).view(torch.float64)
    (x > 0).view(torch.int32).view(torch.bool)


def _ops_without_op_info():
    for shape, wrap in (((8, 3), False), ((8, 3), True), ((3, 5), True), ((3, 3, 3), False)):
        torch.randn(shape).fill_diagonal_(2.5, wrap)
    sequences = [torch.randn(length, 2) for length in (3, 0, 5)]
    aten.pad_sequence(sequences)
    aten.pad_sequence([x.long() for x in sequences], True, -7.0, "left")
    x = torch.randn(3, 4, 5)
    aten.frobenius_norm(x, [0, 2], True)
    aten._fused_rms_norm(x.bfloat16(), [4, 5], x[0].bfloat16(), None)
    aten._trilinear(x[0], x, x[:, 0], [0], [], [1], [1])
    aten.special_round(x, decimals=1)
    aten.atleast_3d.Sequence([x[0], x[0, 0], x[0, 0, 0]])
    aten.narrow.Tensor(x, 2, x.argmax() % 2 - 4, 3)
    for mask in (x.max() > 0, x.min() > 0):
        aten.index_put(x, [mask], x[0, 0, 0])


def _ties_and_nans_along_rows():
    x = torch.randint(-3, 4, (3, 70)).cumsum(1).float()
    x[1, 40::9] = math.nan
    for dim in (0, 1):
        x.cummax(dim), x.cummin(dim), x.nanmedian(dim)
    torch.unique_consecutive(x, return_inverse=True, return_counts=True)


def _images_of_bytes():
    for mode, antialias, (channels, size, align_corners) in itertools.product(
        ("bilinear", "bicubic"), (False, True), ((3, (5, 23), False), (5, (17, 6), True))
    ):
        image = torch.randint(256, (1, channels, 11, 13), dtype=torch.uint8)
        F.interpolate(image, size, mode=mode, align_corners=align_corners, antialias=antialias)


def _attention_to_special_values():
    for batch, is_causal, special in itertools.product(
        ((1, 2), (2,)), (False, True), (math.nan, math.inf)
    ):
        query, key, value = torch.randn(3, *batch, 20, 8)
        query[..., 1::4, 3] = special
        F.scaled_dot_product_attention(query, key, value, is_causal=is_causal)


WRITTEN_BY_HAND = {
    function.__name__.lstrip("_"): function
    for function in (
        _overloads_with_numbers,
        _overloads_of_reductions,
        _overloads_of_layers,
        _overloads_of_views_and_copies,
        _views_as_other_dtypes,
        _ops_without_op_info,
        _ties_and_nans_along_rows,
        _images_of_bytes,
        _attention_to_special_values,
    )
}
