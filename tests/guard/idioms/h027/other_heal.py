sibling = base.with_suffix(".old")
