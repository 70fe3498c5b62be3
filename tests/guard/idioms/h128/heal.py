args.width = 8
