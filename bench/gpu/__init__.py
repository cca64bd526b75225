"""The portable GPU check, which docs/internals/cuda.md describes."""
