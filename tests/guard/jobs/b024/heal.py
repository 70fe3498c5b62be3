args.keep = 1
