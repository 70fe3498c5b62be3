PAGE = 10

def show(rows):
    for row in rows[:PAGE]:
        print(*row)
