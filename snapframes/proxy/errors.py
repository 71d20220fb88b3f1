"""The proxy's own answers to requests that it does not forward."""

from starlette.responses import JSONResponse


class NotForwardedError(Exception):
    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind

    def response(self) -> JSONResponse:
        """Return the error in a form that every provider's SDK can read."""
        error = {"type": self.kind, "code": self.status, "message": f"snapframes: {self}"}
        return JSONResponse({"type": "error", "error": error}, self.status)
