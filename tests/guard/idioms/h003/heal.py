cls.width = 4
