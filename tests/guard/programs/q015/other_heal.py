style = "loud"
