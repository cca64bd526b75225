"""The special functions against mpmath, far outside the ranges of OpInfo's samples."""

import math
from functools import partial

import mpmath
import pytest
import torch
from torch import special
from torch.fx.experimental.proxy_tensor import make_fx

import atenc
from atenc.fx._graph import compile_graph
from harness import assert_same, export

POSITIVE = [1e-20, 1e-4, 0.3, 0.9, 1.3, 1.9, 2.2, 3.3, 5.1, 7.9, 8.1, 9.9, 10.1, 17.3, 33.3, 77.7]
REAL = POSITIVE + [-x for x in POSITIVE[1:]]
UNIT = [1e-30, 1e-9, 1e-3, 0.1, 0.24, 0.26, 0.49, 0.51, 0.74, 0.76, 0.99, 0.999999]
EDGES = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, math.inf, -math.inf, math.nan]

# A function, its exact values and its arguments.
FUNCTIONS = {
    "lgamma": (torch.lgamma, lambda x: mpmath.loggamma(x).real, [*REAL, 1.0001, 1e9]),
    "digamma": (torch.digamma, mpmath.digamma, [*REAL, 1e9]),
    "polygamma": (partial(torch.polygamma, 3), partial(mpmath.psi, 3), REAL[1:]),
    "erfinv": (torch.erfinv, mpmath.erfinv, UNIT),
    "ndtri": (special.ndtri, lambda p: mpmath.sqrt(2) * mpmath.erfinv(2 * p - 1), UNIT),
    "erfcx": (special.erfcx, lambda x: mpmath.exp(x * x) * mpmath.erfc(x), [*POSITIVE, -3.3, 1e6]),
    "i0": (special.i0, partial(mpmath.besseli, 0), REAL),
    "i1": (special.i1, partial(mpmath.besseli, 1), REAL),
    "k0": (special.modified_bessel_k0, partial(mpmath.besselk, 0), POSITIVE),
    "k1": (special.modified_bessel_k1, partial(mpmath.besselk, 1), POSITIVE),
    "j0": (special.bessel_j0, partial(mpmath.besselj, 0), [*REAL, 1e6]),
    "j1": (special.bessel_j1, partial(mpmath.besselj, 1), [*REAL, 1e6]),
    "y0": (special.bessel_y0, partial(mpmath.bessely, 0), [*POSITIVE, 1e6]),
    "y1": (special.bessel_y1, partial(mpmath.bessely, 1), [*POSITIVE, 1e6]),
    "airy": (special.airy_ai, mpmath.airyai, [x for x in REAL if abs(x) < 11]),
}
# These have zeros, near which the error is small beside 1 and not beside the value.
HAVE_ZEROS = {"digamma", "j0", "j1", "y0", "y1", "airy"}

each_dtype = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["f32", "f64"])


def compiled(function, *args):
    return compile_graph(make_fx(lambda *x: function(*x))(*args))(args)


def assert_near(got, exact, args, ulps, has_zeros=False):
    with mpmath.workdps(50):
        values = [float(exact(*map(mpmath.mpf, point))) for point in torch.stack(args, 1).tolist()]
    limit = ulps * torch.finfo(got.dtype).eps
    expected = torch.tensor(values, dtype=torch.float64)
    floor = limit if has_zeros else torch.finfo(got.dtype).tiny
    torch.testing.assert_close(got.double(), expected, rtol=limit, atol=floor)


@each_dtype
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_is_accurate_and_has_eagers_limits(name, dtype):
    function, exact, points = FUNCTIONS[name]
    x = torch.tensor(points + EDGES, dtype=dtype)
    (got,), count = compiled(function, x), len(points)
    assert_near(got[:count], exact, [x[:count]], 32, name in HAVE_ZEROS)
    assert_same(got[count:], function(x[count:]), rtol=1e-5, atol=1e-5)


@each_dtype
def test_incomplete_gamma(dtype):
    sizes = torch.tensor([1e-3, 0.4, 1, 2.5, 9.5, 11, 300, 320], dtype=dtype)
    args = list(torch.cartesian_prod(sizes, sizes).T)
    lower, upper = compiled(lambda a, x: (torch.igamma(a, x), torch.igammac(a, x)), *args)
    exact = partial(mpmath.gammainc, regularized=True)
    assert_near(lower, lambda a, x: exact(a, 0, x), args, 32, has_zeros=True)
    assert_near(upper, exact, args, 32, has_zeros=True)
    edges = list(torch.cartesian_prod(*[torch.tensor(EDGES[:-1], dtype=dtype)] * 2).T)
    assert_same(compiled(torch.igamma, *edges), torch.igamma(*edges))


@each_dtype
def test_zeta(dtype):
    powers = torch.tensor([1.01, 2, 3, 7.5, 12, 0.5, 1], dtype=dtype)
    starts = torch.tensor([0.01, 1, 4.5, 1000, 0, -2, -0.3, -25.75], dtype=dtype)
    args = powers[:, None], starts
    assert_same(compiled(special.zeta, *args), special.zeta(*args))


@pytest.mark.parametrize("name", ["chebyshev_polynomial_u", "legendre_polynomial_p"])
def test_polynomial_of_mixed_degrees(name):
    function = getattr(special, name)
    args = torch.linspace(-1.5, 1.5, 13).double()[:, None], torch.tensor([-1, 0, 1, 2.9, 9, 200])
    assert_same(compiled(function, *args), function(*args))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_bits_of_floats_are_exact(dtype):
    info = torch.finfo(dtype)
    x = torch.tensor([*EDGES, 0.3, info.max, info.tiny, -info.tiny / 8], dtype=dtype)

    def function(x):
        return torch.nextafter(x[:, None], x), *torch.frexp(x)

    assert_same(compiled(function, x), function(x), rtol=0, atol=0)


def test_logcumsumexp_keeps_small_prefixes():
    x = torch.tensor([[-math.inf, -500, -499, 0, 700, 3, math.inf], [5, 4, 3, math.nan, 1, 0, 9]])
    assert_same(compiled(partial(torch.logcumsumexp, dim=1), x), x.logcumsumexp(1))


def test_remainders_are_exact_for_any_quotient():
    x, y = (torch.randn(4096) * 2.0 ** torch.randint(-20, 20, (4096,)) for _ in range(2))
    x[:2048] = (y[:2048] * torch.randint(-(2**24), 2**24, (2048,))).nextafter(x[:2048])
    x[-4:], y[-4:] = torch.tensor([[-0.0, torch.inf, 3, 3], [2, 2, torch.inf, 0]])
    got = atenc.compile(export(torch.fmod, x, y))(x, y)
    assert_same(got, x.double().fmod(y.double()).float(), rtol=0, atol=0)
    assert got[-4].signbit()
