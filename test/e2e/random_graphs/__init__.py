"""Compares atenc with eager on random graphs. See docs/internals/random-graphs.md."""
