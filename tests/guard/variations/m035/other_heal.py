packet.extend(b"no")
