"""A local server that compacts the requests of any client. It has no policy of its own."""

from snapframes.extras import needs_extra

with needs_extra("proxy", "the proxy"):
    import dotenv  # noqa: F401
    import httpx2  # noqa: F401
    import json5  # noqa: F401
    import mcp  # noqa: F401
    import platformdirs  # noqa: F401
    import starlette  # noqa: F401
    import uvicorn  # noqa: F401
