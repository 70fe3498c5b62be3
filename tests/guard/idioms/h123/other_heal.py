reason = "timeout"
