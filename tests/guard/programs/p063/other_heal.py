label = "unnamed"
