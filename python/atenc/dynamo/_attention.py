"""Attention on a GPU, in a graph that Dynamo captured.

AOTAutograd would choose one of PyTorch's fused CUDA kernels for it, which only eager can run.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from torch import Tensor
from torch._prims_common import invert_perm
from torch.fx import GraphModule
from torch.nn.attention import SDPBackend, _sdpa_kernel, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention


@contextlib.contextmanager
def unfused_attention(module: GraphModule) -> Iterator[None]:
    """While this lasts, tracing `module` gives matmuls and a softmax in place of those kernels."""
    for each in module.modules():
        if isinstance(each, GraphModule):
            _rewrite(each)
    with sdpa_kernel(SDPBackend.MATH):
        yield


def _rewrite(module: GraphModule) -> None:
    for node in list(module.graph.nodes):
        if node.target is _sdpa_kernel:
            # The program's own choice of a kernel.
            module.graph.erase_node(node)
        elif node.target is scaled_dot_product_attention:
            order = node.meta["example_value"].dim_order()
            node.target, node.args = _attend, (order, *node.args)
    module.recompile()


def _attend(order: tuple[int, ...], *args: Any, **kwargs: Any) -> Tensor:
    """The program may take a view that only the fused kernel's `order` in memory allows."""
    result = scaled_dot_product_attention(*args, **kwargs)
    return result.permute(order).contiguous().permute(invert_perm(order))
