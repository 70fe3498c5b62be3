name = "chunk2.tmp"
