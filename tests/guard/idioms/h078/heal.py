parser.set_defaults(out="a.txt")
