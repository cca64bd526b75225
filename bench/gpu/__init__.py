"""The portable GPU check, which docs/cuda-runtime.md describes."""
