"""Primitives for rops."""
