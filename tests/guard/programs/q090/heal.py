shared = "common"
