self.capacity = 5
