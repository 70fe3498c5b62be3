self.rating = 0.0
