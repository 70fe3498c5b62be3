album.rating = 1
