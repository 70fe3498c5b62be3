stem = "final"
