level = "WARN"
