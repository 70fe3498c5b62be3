graph["lib"] = {"docs"}
