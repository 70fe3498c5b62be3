"""Static taint: what a heal may reach, worked out before it runs."""
