"""Errors, in each provider's shape."""


class Rejected(Exception):
    """The provider would refuse this request."""

    def __init__(self, message, *, status=400, code=None, param=None, details=None):
        super().__init__(message)
        self.message, self.status, self.code, self.param, self.details = message, status, code, param, details

    def body(self, format):
        if format == "anthropic":
            kinds = {404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 500: "api_error"}
            error = {"type": kinds.get(self.status, "invalid_request_error"), "message": self.message}
            if self.code:
                error["details"] = {"error_code": self.code, **(self.details or {})}
            return {"type": "error", "error": error, "request_id": "req_loopback"}
        if format == "bedrock-converse":
            return {"message": self.message}
        if format == "gemini":
            status = {404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}.get(self.status, "INVALID_ARGUMENT")
            return {"error": {"code": self.status, "message": self.message, "status": status}}
        kind = {429: "rate_limit_error", 500: "server_error"}.get(self.status, "invalid_request_error")
        return {"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}}


def require(condition, message, **fields):
    if not condition:
        raise Rejected(message, **fields)


def overflow(format, tokens, window):
    if format == "anthropic":
        return Rejected(f"prompt is too long: {tokens} tokens > {window} maximum")
    if format == "gemini":
        return Rejected(f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")
    if format == "bedrock-converse":
        return Rejected("Input is too long for requested model.")
    if format == "openai-chat":
        message = f"This model's maximum context length is {window} tokens. However, your messages resulted in {tokens}"
        return Rejected(f"{message} tokens.", code="context_length_exceeded", param="messages")
    message = "Your input exceeds the context window of this model. Please adjust your input and try again."
    return Rejected(message, code="context_length_exceeded", param="input")


def too_large(format, limit_bytes):
    if format == "gemini":
        return Rejected(f"Request payload size exceeds the limit: {limit_bytes} bytes.")
    if format == "bedrock-converse":
        return Rejected(f"The model returned the following errors: too many total text bytes: > {limit_bytes}")
    return Rejected("Request exceeds the maximum allowed number of bytes.", status=413)


def injected(fault, format, prompt):
    match fault.kind:
        case "overflow":
            return overflow(format, prompt.tokens, prompt.tokens * 9 // 10)
        case "too-large" if format == "bedrock-converse":
            return too_large(format, 1)
        case "too-large":
            return Rejected("Request exceeds the maximum allowed number of bytes.", status=413)
        case "rate-limit":
            code = "rate_limit_exceeded" if format.startswith("openai") else None
            return Rejected("Rate limit reached. Please try again later.", status=429, code=code)
        case "server-error":
            return Rejected("Internal server error.", status=500)
    raise ValueError(f"no fault is called {fault.kind!r}")
