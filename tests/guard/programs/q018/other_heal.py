folder = "docs"
