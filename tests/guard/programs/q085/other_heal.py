label = "step"
