state["rate"] = 0.5
