"""Corners of ATen's semantics, and the benchmark's kernels, against eager."""

from functools import partial

import pytest
import torch

import atenc
from harness import assert_native, assert_same, export, strictly
from workloads import kernels, semantics

VALID = [name for name, build in semantics.CASES.items() if not build().raises]
INVALID = [name for name in semantics.CASES if name not in VALID]


def assert_matches_eager(fn, build, **options):
    given, reference = build().args, build()
    assert_same((fn(*given), given), (reference.fn(*reference.args), reference.args), **options)


def assert_refused(call):
    """`call` fails by the program's own fault."""
    with pytest.raises((RuntimeError, ValueError)) as caught:
        call()
    assert not isinstance(caught.value, atenc.UnsupportedError)
    assert "internal error" not in str(caught.value)


@pytest.mark.parametrize("name", VALID)
def test_backend_matches_eager(name):
    build = semantics.CASES[name]
    fn = strictly(build().fn)
    assert_matches_eager(fn, build)
    assert_native(partial(fn, *build().args))


@pytest.mark.parametrize("name", VALID)
def test_exported_program_matches_eager(name):
    build = semantics.CASES[name]
    assert_matches_eager(atenc.compile(export(build().fn, *build().args)), build)


@pytest.mark.parametrize("name", INVALID)
def test_backend_refuses_what_eager_refuses(name):
    case = semantics.CASES[name]()
    assert_refused(lambda: strictly(case.fn)(*case.args))


@pytest.mark.parametrize("name", INVALID)
def test_exported_program_refuses_what_eager_refuses(name):
    case = semantics.CASES[name]()
    try:
        program = export(case.fn, *case.args)
    except RuntimeError:
        pytest.skip("torch.export refuses it first")
    assert_refused(lambda: atenc.compile(program)(*case.args))


@pytest.mark.parametrize("name", kernels.CASES)
@torch.no_grad()
def test_benchmark_kernel_matches_eager(name):
    build = kernels.CASES[name]
    assert_matches_eager(strictly(build().fn), build, check_stride=True)
