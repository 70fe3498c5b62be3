args.keep = 3
