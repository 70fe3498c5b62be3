words = ["run", "fast", "now"]
