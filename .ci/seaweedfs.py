"""Starts a throwaway S3 server on loopback for the tests, and prints its process id and address.

python .ci/seaweedfs.py WEED FOLDER
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

BUCKET = KEY = SECRET = "snapframes-test"
PORT_FLAGS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def free_ports():
    with ExitStack() as stack:
        return {
            flag: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for flag in PORT_FLAGS
        }


def wait_for(port, server):
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise TimeoutError("SeaweedFS did not start; see weed.log in its folder")


def main(weed, folder):
    ports = free_ports()
    identity = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = {
        **ports,
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "volume.preStopSeconds": 0,
        "filer.localSocket": folder / "filer.sock",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.localSocket": folder / "s3.sock",
        "s3.port.iceberg": 0,
    }
    with (folder / "weed.log").open("w") as log:
        quiet = {"stdout": log, "stderr": log, "cwd": folder}
        server = subprocess.Popen([weed, "server", *(f"-{flag}={value}" for flag, value in flags.items())], **quiet)
        try:
            wait_for(ports["s3.port"], server)
            places = [f"-{p}=127.0.0.1:{ports[p + '.port']}.{ports[p + '.port.grpc']}" for p in ("master", "filer")]
            order = f"s3.bucket.create -name {BUCKET}\n".encode()
            subprocess.run([weed, "shell", *places], input=order, check=True, timeout=60, **quiet)
        except BaseException:
            server.kill()
            raise
    print(server.pid, f"http://127.0.0.1:{ports['s3.port']}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
