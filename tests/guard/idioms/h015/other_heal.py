self.label = "step"
