cache.put("rules", "limit = 10")
