self.percent = 100
