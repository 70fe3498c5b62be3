share.public = False
