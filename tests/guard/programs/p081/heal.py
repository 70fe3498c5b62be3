live.add(2999)
