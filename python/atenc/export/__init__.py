"""Ahead-of-time compilation of exported programs."""
