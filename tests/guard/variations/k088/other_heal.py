trace.set("t-2")
