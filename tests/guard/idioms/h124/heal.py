self.y = 0
retry()
