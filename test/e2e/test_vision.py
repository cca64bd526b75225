"""torchvision's ops."""

import pytest
import torch
from torchvision import ops

from harness import assert_agrees, assert_same, from_file

CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def boxes(count):
    corners = 12 * torch.rand(count, 2) - 2
    return torch.cat([corners, corners + 6 * torch.rand(count, 2)], 1)


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_suppression_of_any_number_of_boxes(target):
    def fn(corners, scores):
        return ops.nms(corners, scores, 0.3)

    program = from_file(fn, boxes(5), torch.rand(5), target=target, dynamic=[(0,), (0,)])
    for count in 2, 300:
        given = boxes(count), torch.rand(count).round(decimals=1)
        assert_same(program(*given), fn(*given))


def test_assumption_of_two_kept_boxes_is_explained():
    def fn(corners, scores):
        kept = ops.nms(corners, scores, 0.3)
        # torchvision's fake implies this, unless another test has replaced it.
        torch._check(kept.shape[0] >= 2)
        return kept

    explanation = r"nms must keep at least 2 boxes.*new_dynamic_size"
    # Files store warnings, so these name no folder.
    with pytest.warns(UserWarning, match=rf"^atenc: \w+\.py:\d+: {explanation}"):
        program = from_file(fn, boxes(5), torch.rand(5))
    with pytest.raises(RuntimeError, match=explanation):
        program(boxes(1).repeat(5, 1), torch.rand(5))


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [-1, 2])
def test_regions_that_cross_the_border(ratio, aligned):
    def fn(features, first, second):
        return ops.roi_align(features, [first, second], (2, 3), 0.8, ratio, aligned)

    assert_agrees(fn, torch.randn(2, 3, 9, 8), boxes(7), boxes(4), **CLOSE)


def test_deformable_convolution():
    def fn(x, offset, weight, bias, mask):
        return ops.deform_conv2d(x, offset, weight, bias, (2, 1), (1, 0), (1, 2), mask)

    shapes = (2, 4, 7, 8), (2, 36, 4, 4), (6, 2, 3, 3), (6,), (2, 18, 4, 4)
    assert_agrees(fn, *map(torch.randn, shapes), **CLOSE)
