"""A sample of the random graphs. docs/internals/random-graphs.md has the longer mode."""

import signal
from collections import Counter

import pytest

from random_graphs import product, worker
from random_graphs.graph import Graph
from random_graphs.oracle import IllPosedError, Oracle
from random_graphs.rules import generate
from random_graphs.search import check, search

SEEDS = range(100)


def test_random_graphs_match_eager():
    counts = Counter()
    reports = list(search(SEEDS, counts))
    assert not reports, "\n".join(reports)
    assert counts["passed"] >= 0.95 * len(SEEDS)
    assert counts["exact outputs"] > counts["outputs"] / 2


def test_printed_graph_is_a_test_of_that_graph():
    graph = generate(1)
    assert eval(str(graph), {"check": Graph.parse}) == graph


def test_wrong_result_is_found_and_shrunk(monkeypatch):
    def trace_another(graph, trace=product.trace):
        lines = {name: text.replace(".sub(", ".add(") for name, text in graph.lines.items()}
        return trace(Graph(**vars(graph) | {"lines": lines}))

    graph = Graph.parse(
        """
        x0 = tensor(f32, [9, 33], order=[1, 0])
        v1 = x0.flip([0])
        v2 = x0.sub(v1)
        v3 = v2.softmax(0)
        return v3
        """
    )
    monkeypatch.setattr(product, "trace", trace_another)
    monkeypatch.setattr("random_graphs.search.generate", lambda _: graph)
    [report] = search([0], Counter())
    assert "x0 = tensor(f32, [2, 2])\n    v2 = x0.sub(x0)\n    return v2" in report


def test_crash_is_reported(monkeypatch):
    monkeypatch.setattr(worker, "compare", lambda _: signal.raise_signal(signal.SIGKILL))
    with pytest.raises(AssertionError, match="crash: Killed"):
        check("x0 = tensor(f32, [3])\nreturn x0")


def test_rounding_may_not_decide_a_comparison():
    graph = Graph.parse("x0 = tensor(f32, [3])\nv1 = x0.softmax(0)\nv2 = v1.gt(0.5)\nreturn v2")
    with pytest.raises(IllPosedError):
        Oracle.run(graph, {})


def test_second_row_of_a_symbolic_size_broadcasts():
    check(
        """
        x0 = tensor(f32, [n, 3])
        v1 = x0[1:2]
        v2 = x0.add(v1)
        return v2
        """,
        sizes=[{"n": 5}],
    )
