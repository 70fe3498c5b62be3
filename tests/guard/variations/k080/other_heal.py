plan.execute("list")
