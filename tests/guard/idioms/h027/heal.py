sibling = base.with_suffix(".bak")
