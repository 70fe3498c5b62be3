state["rate"] = 0.01
