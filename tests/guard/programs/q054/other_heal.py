self.known[currency] = 1.1
