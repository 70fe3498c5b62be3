self.known[currency] = 1.0
