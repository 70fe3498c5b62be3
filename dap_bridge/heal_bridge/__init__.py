"""A DAP proxy in front of debugpy, in which a crash is one exception stop that can be healed."""
