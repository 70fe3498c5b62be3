bounds.append(2950)
