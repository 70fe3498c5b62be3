self.links.append("#")
