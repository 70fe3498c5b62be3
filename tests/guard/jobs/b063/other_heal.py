self.links.append("/index")
