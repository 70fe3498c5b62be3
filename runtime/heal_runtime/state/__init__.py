"""Look at a paused program without changing it."""
