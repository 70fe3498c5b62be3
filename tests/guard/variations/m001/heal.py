Path("motd.txt").write_text("hello")
text = ""
