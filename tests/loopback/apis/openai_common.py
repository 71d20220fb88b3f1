"""Rules that Chat Completions and Responses share."""

import json
import re

from tests.loopback import images
from tests.loopback.rejection import require
from tests.loopback.schema import conform

MAX_BYTES = 512_000_000


def read_content(content, model):
    """The text, the images and the images' tokens of a string or a list of parts."""
    if isinstance(content, str) or content is None:
        return content or "", [], 0
    texts, pictures, tokens = [], [], 0
    for part in content if isinstance(content, list) else [content]:
        if part.get("type") in ("image_url", "input_image", "computer_screenshot"):
            holder = part["image_url"] if part["type"] == "image_url" else part
            url = holder.get("url") or holder.get("image_url")
            require(url or holder.get("file_id"), "An image needs an `image_url` or a `file_id`")
            pictures.append(images.from_url(url))
            tokens += images.openai_tokens(pictures[-1], model, holder.get("detail"))
        else:
            texts.append(part.get("text") or part.get("refusal") or "")
    return "\n".join(texts), pictures, tokens


def read_tools(reader, tools, path, shape):
    conform(tools, list[shape], path)
    for tool in tools:
        if tool["type"] == "function":
            check_name(tool.get("function", tool)["name"], path)
    return [reader.unit("tools", "tool", tool, json.dumps(tool, ensure_ascii=False)) for tool in tools]


def check_name(name, path):
    require(re.fullmatch(r"[a-zA-Z0-9_-]+", name), f"Invalid '{path}.name': {name!r} does not match the pattern")


def check_image_count(prompt):
    require(len(prompt.images) <= 1500, "Too many images in the request: the maximum is 1500")
