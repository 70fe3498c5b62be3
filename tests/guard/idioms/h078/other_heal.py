parser.set_defaults(out="b.txt")
