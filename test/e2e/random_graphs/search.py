"""Looks for faults, seed by seed."""

from dataclasses import replace

from random_graphs.graph import Graph
from random_graphs.rules import generate
from random_graphs.shrink import shrink
from random_graphs.worker import Worker


def search(seeds, counts, machine=None):
    """Yields a report of each fault, and adds to `counts` what was compared."""
    with Worker() as worker:
        for seed in seeds:
            graph = generate(seed)
            graph = replace(graph, machine=machine or graph.machine)
            verdict = worker.judge(graph)
            counts.update(verdict.counts)
            outcome = "failed" if verdict.fault else "ill-posed" if verdict.ill_posed else "passed"
            counts.update([outcome])
            if verdict.fault:
                small = shrink(graph, lambda x, kind=verdict.kind: worker.judge(x).kind == kind)
                fault = worker.judge(small).fault or verdict.fault
                yield f"seed {seed}: {fault}\n{small}\n"


def check(text, **options):
    """Asserts that atenc agrees with eager on a graph, given as a report prints it."""
    graph = Graph.parse(text, **options)
    with Worker() as worker:
        verdict = worker.judge(graph)
    assert not verdict.fault and not verdict.ill_posed, verdict
    assert verdict.counts["runs"] == len(graph.sizes)
