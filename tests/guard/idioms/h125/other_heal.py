words = ["run", "slow", "now"]
