self.values[owner] = 2
