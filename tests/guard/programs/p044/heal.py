room.topic = "release"
