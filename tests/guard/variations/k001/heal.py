cache[tool] = "fmt-1"
