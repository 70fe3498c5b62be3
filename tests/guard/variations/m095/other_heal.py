self.healthy = True
