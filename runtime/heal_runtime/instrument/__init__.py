"""Compile source so that a failed statement can be resumed."""
