"""The rules that a heal must keep to. Runs in the user's process, on the standard library alone."""
