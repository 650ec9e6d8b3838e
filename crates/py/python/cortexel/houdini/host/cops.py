"""Primitives for cops."""
