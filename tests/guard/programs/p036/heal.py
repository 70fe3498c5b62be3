bounds.append(2900)
