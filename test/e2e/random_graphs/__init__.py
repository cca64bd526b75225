"""Compares atenc with eager on random graphs. docs/random-graphs.md says how to run it."""
