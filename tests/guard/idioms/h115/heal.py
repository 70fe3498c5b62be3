buffer.append(255)
