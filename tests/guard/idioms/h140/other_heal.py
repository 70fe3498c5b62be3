self.eta = None
