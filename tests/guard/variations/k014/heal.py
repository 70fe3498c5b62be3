request.headers["ttl"] = "60"
