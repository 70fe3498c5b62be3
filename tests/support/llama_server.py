"""A real llama.cpp server on loopback, in a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(model, log):
    """Gives the server's base URL once the model is loaded."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        open(log, "wb") as errors,
        subprocess.Popen(
            [sys.executable, __file__, model], text=True, stderr=errors, **pipes
        ) as server,
    ):
        try:
            address = next((line for line in server.stdout if line.startswith("http://")), None)
            assert address, log.read_text(errors="replace")[-2000:]
            yield address.strip() + "/v1"
        finally:
            server.kill()


def _serve(model):
    import xllamacpp

    options = xllamacpp.CommonParams()
    options.model.path = model
    options.hostnames, options.port = ["127.0.0.1"], 0
    options.n_ctx, options.n_parallel = 8192, 1
    options.cpuparams.n_threads = options.cpuparams_batch.n_threads = min(os.cpu_count(), 2)
    server = xllamacpp.Server(options)
    print(server.listening_address, flush=True)
    sys.stdin.read()  # ends with the test, however that ends
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
