"""Run evalkit's command line once for each line of input, so that a framework's slow import is paid for once.

    python framework_process.py MODULE ...

Any look-up of, or connection to, a host other than loopback is refused and reported.
"""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module

from evalkit.cli import main

strangers = []


def keep_to_loopback(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strangers.append(str(host))
            raise OSError(f"{host} is not the test's server")


if __name__ == "__main__":
    sys.addaudithook(keep_to_loopback)
    for module in sys.argv[1:]:
        import_module(module)
    for line in sys.stdin:
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = main(json.loads(line))
        out.flush()
        print(json.dumps([code, out.buffer.getvalue().decode(), err.getvalue(), strangers]), flush=True)
