"""Run by an agent before each tool call: asks the proxy about the call, and prints its answer.

It is a script of its own, which imports nothing from the package. If anything fails, the call goes ahead.
"""

import os
import sys
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit


def verdict(event: bytes) -> bytes:
    try:
        address = urlsplit(os.environ["SNAPFRAMES_HOOK_URL"])
        connection = HTTPConnection(address.netloc, timeout=20)
        connection.request("POST", address.path, event, {"content-type": "application/json"})
        response = connection.getresponse()
        return response.read() if response.status == 200 else b"{}"
    except (KeyError, OSError, HTTPException):
        return b"{}"


if __name__ == "__main__":
    sys.stdout.buffer.write(verdict(sys.stdin.buffer.read()))
