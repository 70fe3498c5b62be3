digest = 999_999
