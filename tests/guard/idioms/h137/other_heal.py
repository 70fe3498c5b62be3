self.values[owner] = 1
