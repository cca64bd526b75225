"""Matrix factorisations. A result that is not unique is tested by the property that defines it."""

import pytest
import torch
from torch import linalg

from calls import check, record
from harness import assert_agrees, assert_same, from_file, strictly

DTYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]
CLOSE = {"rtol": 1e-3, "atol": 2e-4}
each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def assert_orthonormal(columns):
    products = columns.mH @ columns
    assert_same(products, torch.eye(products.shape[-1]).to(products).expand_as(products), **CLOSE)


def positive_definite(*shape, dtype=torch.float32):
    a = torch.randn(*shape, shape[-1], dtype=dtype)
    return a @ a.mH / shape[-1] + torch.eye(shape[-1])


@each_dtype
@pytest.mark.parametrize("shape", [(9, 3, 3), (2, 7, 4), (2, 4, 7), (70, 50)], ids=str)
def test_singular_vectors_rebuild_the_matrix(shape, dtype):
    def fn(a):
        return *linalg.svd(a), *linalg.svd(a, full_matrices=False), *torch.svd(a)

    a = torch.randn(shape, dtype=dtype)
    # Its rank is not full, so that some vectors are arbitrary.
    a[..., 0] = a[..., 1]
    got, rank = from_file(fn, a)(a), min(shape[-2:])
    assert [x.shape for x in got] == [x.shape for x in fn(a)]
    for u, s, vh in got[:3], got[3:6], (got[6], got[7], got[8].mH):
        assert_same(s, linalg.svdvals(a), **CLOSE)
        assert_same(u[..., :rank] * s[..., None, :] @ vh[..., :rank, :], a, **CLOSE)
        assert_orthonormal(u)
        assert_orthonormal(vh.mH)


@each_dtype
@pytest.mark.parametrize("size", [1, 3, 40])
def test_eigenvectors_are_scaled_by_their_values(size, dtype):
    def fn(a):
        return *linalg.eigh(a + a.mH), *linalg.eig(a), linalg.eigvals(a)

    a = torch.randn(4, size, size, dtype=dtype)
    real, basis, values, vectors, alone = from_file(fn, a)(a)
    assert_same(real, linalg.eigvalsh(a + a.mH), **CLOSE)
    assert_same((a + a.mH) @ basis, basis * real[:, None], **CLOSE)
    assert_orthonormal(basis)
    assert_same(a.to(vectors) @ vectors, vectors * values[:, None], **CLOSE)
    assert_same(vectors.norm(dim=1), torch.ones_like(real), **CLOSE)
    for ours in values, alone:
        assert (ours[:, :, None] - linalg.eigvals(a)[:, None]).abs().amin(1).max() < 1e-3


@each_dtype
@pytest.mark.parametrize("size", [2, 3, 7, 90])
def test_unique_results(size, dtype):
    def fn(a, b):
        factor = linalg.cholesky(a)
        return (
            *(factor, torch.cholesky_solve(b, factor), linalg.solve(a, b), linalg.inv(a)),
            *(*linalg.slogdet(a), *linalg.qr(b), linalg.pinv(a), linalg.matrix_exp(a / 4)),
            linalg.solve_triangular(factor.mH, b.mT, upper=True, left=False),
        )

    b = torch.randn(3, size, 2, dtype=dtype)
    assert_agrees(fn, positive_definite(3, size, dtype=dtype), b, **CLOSE)


@each_dtype
def test_pivots_are_those_of_lapack(dtype):
    def fn(a):
        return *linalg.lu_factor(a), *linalg.ldl_factor(a + a.mT)

    assert_agrees(fn, torch.randn(6, 6, 6, dtype=dtype), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_dynamic_sizes(target):
    def fn(a):
        return linalg.cholesky(a), a.inverse(), a.logdet(), linalg.svdvals(a)

    program = from_file(fn, positive_definite(2, 3), target=target, dynamic=[(0, 1, 2)])
    a = positive_definite(5, 9)
    assert_same(program(a), fn(a), **CLOSE)


@pytest.mark.parametrize(
    ("fn", "a", "cause"),
    [
        (linalg.cholesky, -torch.eye(3), "positive-definite"),
        (linalg.inv, torch.ones(3, 3), "singular"),
        (linalg.svdvals, torch.full((3, 3), torch.nan), "finite"),
    ],
)
def test_bad_matrix_raises_what_eager_raises(fn, a, cause):
    for run in fn, from_file(fn, torch.eye(3)), strictly(fn):
        with pytest.raises(linalg.LinAlgError, match=cause):
            run(a)


def test_gradients():
    def loss(a, b):
        solved = linalg.solve(a, b).sin().sum()
        return solved + linalg.cholesky(a).sum() + a.logdet() + linalg.svdvals(b).sum()

    given = positive_definite(4).requires_grad_(), torch.randn(4, 2, requires_grad=True)
    assert_same(*(torch.autograd.grad(f(*given), given) for f in (strictly(loss), loss)), **CLOSE)


@each_dtype
@pytest.mark.parametrize("shape", [(3, 7, 4), (4, 7)], ids=str)
def test_least_squares(shape, dtype):
    """PyTorch cannot trace it, so the graph is made from eager's call."""
    a, b = torch.randn(shape, dtype=dtype), torch.randn(*shape[:-1], 2, dtype=dtype)
    calls = record(lambda: linalg.lstsq(a, b))
    assert [error for _, error in check(calls, lambda _: CLOSE)] == [None]
