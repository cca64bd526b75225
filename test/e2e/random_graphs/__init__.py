"""Compares atenc with eager on random graphs. docs/internals/random-graphs.md says how to run it."""
