vote = "tea"
