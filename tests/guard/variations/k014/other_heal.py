request.headers["ttl"] = "5"
