profile["flags"].append("-B")
