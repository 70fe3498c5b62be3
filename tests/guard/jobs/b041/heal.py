settings.TTL = 60
