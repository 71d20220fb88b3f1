"""A request's body: read up to a limit, and turned into JSON data and back."""

import gzip
import io
import json
import sys
from typing import Any

from pydantic_core import PydanticSerializationError, to_json
from starlette.requests import Request

from snapframes.errors import InputError
from snapframes.proxy.errors import NotForwardedError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


async def read_body(request: Request, most_bytes: int) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)), most_bytes)
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        _check_size(size, most_bytes)
        chunks.append(chunk)
    return b"".join(chunks)


def decoded(data: bytes, encoding: str, most_bytes: int) -> Any:
    if encoding in ("gzip", "zstd"):
        with gzip.open(io.BytesIO(data)) if encoding == "gzip" else zstd.open(io.BytesIO(data)) as packed:
            data = packed.read(most_bytes + 1)
        _check_size(len(data), most_bytes)
    try:
        return json.loads(data)
    except ValueError as error:
        raise InputError("its body is not JSON") from error


def encoded(body: Any) -> bytes:
    """Frames are megabytes of base64, which `json` takes several times as long to write."""
    try:
        return to_json(body)
    except PydanticSerializationError:
        # A client that cuts a text inside an emoji leaves a lone surrogate, which only an escape can carry.
        return json.dumps(body, separators=(",", ":")).encode()


def _check_size(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        message = f"the body is above the limit of {most_bytes:,} bytes, which --max-body sets"
        raise NotForwardedError(413, "request_too_large", message)
