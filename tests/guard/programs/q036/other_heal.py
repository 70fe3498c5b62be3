target = "hero.png"
