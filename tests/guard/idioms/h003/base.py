class Exporter:
    width = 8

    def save(self):
        with open("rule.txt", "w") as out:
            out.write("-" * self.width)
