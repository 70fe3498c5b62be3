args.width = 40
