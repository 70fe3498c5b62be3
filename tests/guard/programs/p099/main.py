import screen
import store

screen.PAGE = int("twenty")
screen.show(store.newest())
print("done")
