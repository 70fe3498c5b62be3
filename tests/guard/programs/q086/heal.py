self.rating = 5.0
