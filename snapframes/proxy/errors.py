"""What goes wrong: a request that the proxy answers by itself, and a fault that must not stop one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.responses import JSONResponse

from snapframes.errors import SnapframesError

_logger = logging.getLogger("snapframes")


class NotForwardedError(Exception):
    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind

    def response(self) -> JSONResponse:
        """Return the error in a form that every provider's SDK can read."""
        error = {"type": self.kind, "code": self.status, "message": f"snapframes: {self}"}
        return JSONResponse({"type": "error", "error": error}, self.status)


@contextmanager
def failing_open(subject: str, consequence: str) -> Iterator[None]:
    """Log whatever goes wrong and go on, since no fault of ours may cost the client its answer."""
    try:
        yield
    except NotForwardedError:
        raise
    except Exception as error:
        is_foreseen = isinstance(error, SnapframesError)
        cause = error if is_foreseen else f"a fault in snapframes, {error!r}"
        _logger.warning("%s: %s: %s", subject, consequence, cause, exc_info=not is_foreseen)
