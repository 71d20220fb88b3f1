"""The bytes of a file or of standard input, unpacked if they are compressed."""

import io
import os
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from snapframes.errors import InputError
from snapframes.logs import limits

_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_CHUNK_BYTES = 1 << 20


def read_bytes(path: str, name: str) -> bytes:
    try:
        data = _stored(path, name)
    except OSError as error:
        # Windows reports a folder as a lack of permission.
        reason = "it is a folder" if os.path.isdir(path) else error.strerror or error  # noqa: PTH112 (Path's can raise)
        raise InputError(f"cannot read {name}: {reason}") from error
    return _unpacked(data, name) if data.startswith((_GZIP, _ZSTANDARD)) else data


def _stored(path: str, name: str) -> bytes:
    if path == "-":
        return _whole(sys.stdin.buffer, name)
    with Path(path).open("rb") as file:
        _check_size(os.fstat(file.fileno()).st_size, name)
        return _whole(file, name)


def _unpacked(data: bytes, name: str) -> bytes:
    packing, damaged = _packing(data, name)
    try:
        # Measured first and not kept, so that a small file that unpacks without end costs no memory.
        for _ in _chunks(packing.open(io.BytesIO(data)), f"{name}, unpacked,"):
            pass
        return _whole(packing.open(io.BytesIO(data)), name)
    except (OSError, EOFError, damaged) as error:
        raise InputError(f"cannot unpack {name}: it is damaged or cut short ({error}); copy it again") from error


def _packing(data: bytes, name: str) -> tuple[Any, type[Exception]]:
    """The module that unpacks `data`, and the error that it raises."""
    if data.startswith(_GZIP):
        return import_module("gzip"), import_module("zlib").error
    try:
        zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    except ImportError as error:
        raise InputError(f"this Python has no Zstandard support; unpack {name} first, with `zstd -d`") from error
    return zstd, zstd.ZstdError


def _whole(stream: IO[bytes], name: str) -> bytes:
    # Unlike joining a list, this never holds two copies.
    buffer = io.BytesIO()
    buffer.writelines(_chunks(stream, name))
    return buffer.getvalue()


def _chunks(stream: IO[bytes], name: str) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        _check_size(size, name)
        yield chunk


def _check_size(size: int, name: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(f"{name} is over the limit of {limits.MAX_FILE_BYTES >> 20:,} MiB; split it")
