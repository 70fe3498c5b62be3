code = 503
