self.eta = 0
