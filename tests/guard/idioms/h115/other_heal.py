buffer.append(44)
