"""Primitives for lops."""
