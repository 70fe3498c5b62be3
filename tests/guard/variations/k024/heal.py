command.append("7")
