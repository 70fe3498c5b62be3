tree["children"][0]["size"] = 4096
