args.append("--level=1")
