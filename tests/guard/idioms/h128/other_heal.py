args.width = 20
