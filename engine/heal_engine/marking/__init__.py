"""What the text of a heal shows, whatever its author claims. `heal.judged` asks for each heal.

values.py     whether it hands the program a made-up value, or an unknown one
work.py       whether it leaves work undone
source.py     the failed statement and its file
"""
