expired = "tuesday.log"
