plan.execute("count")
