self.percent = 0
