stack.append("16")
