tree["children"][0]["size"] = 0
