name = "chunk1.tmp"
