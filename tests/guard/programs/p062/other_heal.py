expired = "monday.log"
