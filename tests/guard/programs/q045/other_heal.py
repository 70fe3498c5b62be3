title = "overview"
