import socket
from statistics import fmean
from urllib.parse import urlencode
from survey import scores

answers = [f'{{"id": {i}, "score": {i % 11}}}' for i in range(3000)]
answers[2975] = '{"id": 2975}'
body = urlencode({"survey": "q3", "mean": fmean(scores(answers))})
api, peer = socket.socketpair()
with api, peer:
    api.sendall(f"POST /results HTTP/1.0\r\n\r\n{body}".encode())
print("done")
