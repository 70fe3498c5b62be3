args.append("--level=6")
