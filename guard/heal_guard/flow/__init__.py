"""The control flow of a module, as both the static and the dynamic guard see it."""
