self.label = "tick"
