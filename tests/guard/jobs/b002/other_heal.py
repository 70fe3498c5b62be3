cache.put("rules", "limit = 50")
