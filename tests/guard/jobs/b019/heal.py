profile["flags"].append("-O")
