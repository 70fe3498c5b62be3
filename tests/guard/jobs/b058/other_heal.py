settings.TTL = 3600
