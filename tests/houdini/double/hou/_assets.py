"""Digital assets."""

__all__ = []
