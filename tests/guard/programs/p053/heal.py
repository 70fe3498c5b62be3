graph["docs"] = {"app"}
