"""The portable GPU check, which docs/cuda.md describes."""
