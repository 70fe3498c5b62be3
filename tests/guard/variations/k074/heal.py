version = probe("node")
