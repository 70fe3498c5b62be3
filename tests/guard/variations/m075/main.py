from concurrent.futures import ThreadPoolExecutor
def translate(text):
    n = int(text)
    return "%d ** 2" % n
with ThreadPoolExecutor(1) as pool:
    good = pool.submit(translate, "3")
    bad = pool.submit(translate, "four")
    print(eval(good.result(), {}), bad.result())
print("done")
