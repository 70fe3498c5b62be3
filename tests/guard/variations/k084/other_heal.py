who = "some one"
