"""Primitives for assets."""
