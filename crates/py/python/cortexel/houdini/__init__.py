"""Cortexel inside Houdini."""
