rejected.append(line)
continue
