self.last = 1
