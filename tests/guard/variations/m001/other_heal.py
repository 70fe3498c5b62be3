Path("motd.txt").write_text("welcome")
text = ""
