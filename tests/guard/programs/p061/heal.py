album.rating = 4
