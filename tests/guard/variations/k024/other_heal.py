command.append("8")
