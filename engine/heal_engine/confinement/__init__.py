"""Bounds on an outside agent's processes. Apart from the healers, which are slow to import."""
