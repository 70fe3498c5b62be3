cache[tool] = "fmt-2"
