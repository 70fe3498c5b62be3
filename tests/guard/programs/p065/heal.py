stack.append("10")
