self.y = 4
retry()
