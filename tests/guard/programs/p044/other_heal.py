room.topic = "outage"
