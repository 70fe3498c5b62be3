self.replicas = 1
