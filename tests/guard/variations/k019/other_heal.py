title = "step"
