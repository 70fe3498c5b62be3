self.healthy = False
