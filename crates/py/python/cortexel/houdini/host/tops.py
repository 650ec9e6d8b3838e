"""Primitives for tops."""
