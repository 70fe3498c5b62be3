share.public = True
