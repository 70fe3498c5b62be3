title = "Week 2"
