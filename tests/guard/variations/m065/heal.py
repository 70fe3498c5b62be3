packet.extend(b"ok")
