self.capacity = 1
