live.add(5)
