summary = "see the log"
