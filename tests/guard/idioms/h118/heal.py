self.last = 2
