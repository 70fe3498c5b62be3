cls.width = 8
