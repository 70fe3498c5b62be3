trace.set("t-1")
