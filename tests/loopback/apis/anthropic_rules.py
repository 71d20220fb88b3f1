"""What Anthropic's Messages API accepts."""

import dataclasses
import functools
import itertools
import json
import re

from anthropic.types.beta import BetaMessageParam, BetaTextBlockParam, BetaToolUnionParam
from anthropic.types.beta.message_create_params import MessageCreateParamsBase

from tests.loopback import images, models
from tests.loopback.prompt import Prompt, digest, extend, unseal
from tests.loopback.rejection import Rejected, require
from tests.loopback.schema import conform

MAX_BYTES = 128_000_000
THINKING = ("thinking", "redacted_thinking")
# Checked one by one, or sent by older clients and no longer typed.
SET_ASIDE = ("messages", "system", "tools", "stream", "temperature", "top_p", "top_k")


def read(reader, request):
    body, model = request.body, request.model
    settings = {key: value for key, value in body.items() if key not in SET_ASIDE}
    counting = request.kind == "count"
    conform({**({"max_tokens": 1} if counting else {}), **settings, "messages": []}, MessageCreateParamsBase, "body")
    _check_betas(body, request.headers.get("anthropic-beta", ""))
    messages = body.get("messages")
    require(isinstance(messages, list) and messages, "messages: at least one message is required")
    require(len(messages) <= 100_000, "messages: at most 100000 messages are allowed")
    head = reader.once(_read_head, [body.get("tools") or [], body.get("system") or []], "")
    placed = [
        (f"messages.{index}", position, unit)
        for index, message in enumerate(messages)
        for position, unit in enumerate(reader.once(_read_message, message, f"messages.{index}", model))
    ]
    for index, message in enumerate(messages):
        is_prefill = index == len(messages) - 1 and message["role"] == "assistant"
        may_be_empty = is_prefill or (message["role"] == "system" and message.get("output_config"))
        require(message["content"] or may_be_empty, f"messages.{index}: all messages must have non-empty content")
    turns = [(role, list(group)) for role, group in itertools.groupby(placed, lambda entry: entry[2].role)]
    _check_pairing(turns)
    _check_system_placement(turns)
    if messages[-1]["role"] == "assistant" and not counting and not body.get("compaction"):
        _check_prefill(placed, model)
    if (body.get("thinking") or {}).get("type") == "enabled":
        _check_open_turn(turns)
    prompt = _bind_thinking(*_with_deferred_tools_in_place(head, placed), body, model)
    _check_markers(head + [unit for _, _, unit in placed], body)
    if not counting:
        _check_images(placed, model)
    return prompt


def _check_betas(body, betas):
    edits = [edit["type"] for edit in (body.get("context_management") or {}).get("edits") or []]
    for used, name, beta in [
        (body.get("compaction"), "compaction", "compact-2026-09-04"),
        ("compact_20260112" in edits, "context_management", "compact-2026-01-12"),
        ((body.get("thinking") or {}).get("block_binding"), "block_binding", "thinking-binding-controls-2026-08-01"),
    ]:
        require(not used or beta in betas, f"{name}: Extra inputs are not permitted without the beta {beta}")


def _as_blocks(content):
    return ([{"type": "text", "text": content}] if content else []) if isinstance(content, str) else content


def _read_head(reader, head, _path):
    tools, system = head[0], _as_blocks(head[1])
    conform(tools, list[BetaToolUnionParam], "tools")
    conform(system, list[BetaTextBlockParam], "system")
    names = [tool["name"] for tool in tools if "name" in tool]
    require(len(set(names)) == len(names), "tools: Tool names must be unique.")
    for name in names:
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name), f"tools: name {name!r} should match the pattern")
    return [_read_block(reader, "tools", tool, "tools", "") for tool in tools] + [
        _read_block(reader, "system", block, "system", "") for block in system
    ]


def _read_message(reader, message, path, model):
    conform(message, BetaMessageParam, path)
    blocks = enumerate(_as_blocks(message["content"]))
    return [_read_block(reader, message["role"], block, f"{path}.content.{at}", model) for at, block in blocks]


def _plain(block):
    plain = {key: value for key, value in block.items() if key != "cache_control" and value is not None}
    if block.get("type") == "tool_result":
        plain["content"] = [_plain(inner) for inner in _as_blocks(block.get("content") or [])]
    return plain


def _read_block(reader, role, block, path, model):
    kind = block.get("type") or "tool"
    owner = "assistant" if kind in ("tool_use", *THINKING) else "user" if kind in ("tool_result", "image") else role
    require(role == owner, f"{path}: `{kind}` blocks can only be in `{owner}` messages")
    leaves, claims = [block], None
    if kind == "tool_result":
        leaves = _as_blocks(block.get("content") or [])
        require(not (block.get("status") and "is_error" in block), f"{path}: `status` and `is_error` are exclusive")
        if block.get("is_error"):
            require(leaves, f"{path}: content cannot be empty if `is_error` is true")
            only_text = all(leaf["type"] == "text" for leaf in leaves)
            require(only_text, f"{path}: all content must be type `text` if `is_error` is true")
    elif kind == "tool_use":
        require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), f"{path}.id: String should match pattern")
        require(block["name"], f"{path}.name: String should have at least 1 character")
    elif kind in THINKING:
        leaves, signature = [], block.get("signature", block.get("data"))
        claims = unseal(signature)
        is_intact = claims is None or claims.get("text") == digest(block.get("thinking")).hex()
        require(signature and is_intact, f"{path}: Invalid `signature` in `thinking` block: it cannot be modified")
    texts, pictures = [], []
    for leaf in leaves:
        if leaf.get("type") == "text":
            is_bare_result = isinstance(block.get("content"), str)
            require(is_bare_result or leaf["text"].strip(), f"{path}: text content blocks must be non-empty")
            texts.append(leaf["text"])
        elif leaf.get("type") == "image":
            pictures.append(_read_image(leaf, path, model))
        elif kind == "tool_use":
            texts.append(leaf["name"] + json.dumps(leaf["input"], ensure_ascii=False))
        elif kind == "compaction":
            require(leaf.get("content") != "", f"{path}: compaction content cannot be empty")
            texts.append(leaf.get("content") or "")
        elif leaf.get("type") != "document" or leaf["source"]["type"] != "base64":
            texts.append(json.dumps(_plain(leaf), ensure_ascii=False))
    if kind == "thinking":
        texts.append(block["thinking"])
    marked = [*leaves, block] if kind == "tool_result" else leaves
    return reader.unit(
        role,
        kind,
        block,
        "\n".join(texts),
        images=pictures,
        extra_tokens=sum(images.claude_tokens(picture, model) for picture in pictures) + (kind != "image") * 3,
        identity=_plain(block),
        markers=tuple(each["cache_control"].get("ttl") or "5m" for each in marked if each.get("cache_control")),
        claims=claims,
    )


def _read_image(block, path, model):
    source = block["source"]
    if source["type"] != "base64":
        require(not source.get("url", "").startswith("data:"), f"{path}: Only HTTPS URLs are supported")
        return images.REMOTE
    require(len(source["data"]) <= 10 * 2**20, f"{path}: image exceeds 10 MB maximum")
    image = images.decode(source["data"], source["media_type"])
    if (block.get("transformations") or {}).get("oversized_image") == "error":
        is_whole = images.claude_size(image, model)[0] == max(image.width, image.height)
        require(is_whole, f"{path}: image would be downscaled", code="image_dimensions_too_large")
    return image


def _check_pairing(turns):
    used, waiting, running = set(), [], set()
    for role, entries in turns:
        has_other_content = False
        for path, _, unit in entries if role == "user" else ():
            if unit.kind != "tool_result":
                has_other_content = True
                continue
            call = unit.source["tool_use_id"]
            require(call in waiting or call in running, f"{path}: unexpected `tool_use_id` in `tool_result`: {call}")
            require(not has_other_content, f"{path}: `tool_result` blocks must come before any other content")
            waiting = [other for other in waiting if other != call]
            (running.add if unit.source.get("status") == "running" else running.discard)(call)
        _require_answered(waiting, entries[0][0])
        for path, _, unit in entries:
            if unit.kind == "tool_use":
                require(unit.source["id"] not in used, f"{path}: `tool_use` ids must be unique")
                used.add(unit.source["id"])
                waiting.append(unit.source["id"])
    _require_answered(waiting, "messages")


def _require_answered(calls, path):
    require(not calls, f"{path}: `tool_use` ids were found without `tool_result` blocks immediately after: {calls}")


def _check_system_placement(turns):
    roles = [None, *(role for role, _ in turns), None]
    for (role, entries), before, after in zip(turns, roles, roles[2:], strict=False):
        if role == "system":
            require(before == "user", f"{entries[0][0]}: a `system` message must follow a `user` message")
            require(after != "user", f"{entries[0][0]}: a `system` message must precede an `assistant` message")


def _check_prefill(placed, model):
    if placed and placed[-1][2].kind == "compaction":
        return
    require(models.takes_prefill(model), "This model does not support assistant message prefill.")
    text = placed[-1][2].text if placed and placed[-1][2].role == "assistant" else ""
    require(text == text.rstrip(), "messages: final assistant content cannot end with trailing whitespace")


def _check_open_turn(turns):
    opening = None
    for role, entries in turns:
        if role == "user" and entries[0][2].kind != "tool_result":
            opening = None
        elif role == "assistant" and opening is None:
            opening = entries[0]
    if opening and opening[2].kind not in THINKING:
        raise Rejected(f"{opening[0]}: a final `assistant` message must start with a thinking block")


def _with_deferred_tools_in_place(head, placed):
    """A deferred tool is no part of the prompt until a result refers to it, and is then billed there."""
    deferred = {unit.source["name"]: unit.tokens for unit in head if unit.source.get("defer_loading")}

    def with_loaded(unit):
        leaves = _as_blocks(unit.source.get("content") or []) if deferred and unit.kind == "tool_result" else []
        tokens = sum(deferred.get(leaf.get("tool_name"), 0) for leaf in leaves)
        return dataclasses.replace(unit, tokens=unit.tokens + tokens) if tokens else unit

    shown = [unit for unit in head if not unit.source.get("defer_loading")]
    return shown, [(path, position, with_loaded(unit)) for path, position, unit in placed]


def _bind_thinking(head, placed, body, model):
    behaviour = ((body.get("thinking") or {}).get("block_binding") or {}).get("prefix_mismatch_behavior")
    binds = models.binds_thinking(model) or behaviour is not None
    start = functools.reduce(extend, head, b"")
    prompt = Prompt(head, [], start)
    for index, (path, position, unit) in enumerate(placed):
        if unit.kind == "compaction" and unit.text:
            is_placed = index == 0 or not unit.source.get("signature")
            require(is_placed, f"{path}: a `compaction` block must come first", code="compaction_block_misplaced")
            prompt = Prompt(head, [], start)
        if unit.kind not in THINKING:
            prompt.prefix = extend(prompt.prefix, unit)
        elif unit.claims:
            # The oldest blocks may go, so the first one that is left may follow anything.
            follows = prompt.last_thought in (None, unit.claims["after"])
            if binds and not (follows and unit.claims["prefix"] == prompt.prefix.hex()):
                where = f"{path}.content.{position}"
                require(behaviour == "drop_block", f"{where}: this block is bound to a different conversation")
                prompt.dropped.append(where)
                continue
            prompt.last_thought = unit.claims["id"]
        prompt.units.append(unit)
    return prompt


def _check_markers(units, body):
    markers = [marker for unit in units for marker in unit.markers]
    if body.get("cache_control"):
        markers.append(body["cache_control"].get("ttl") or "5m")
    require(len(markers) <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {len(markers)}.")
    is_ordered = ("5m", "1h") not in itertools.pairwise(markers)
    require(is_ordered, "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")


def _check_images(placed, model):
    found = [(f"{path}.content.{at}", image) for path, at, unit in placed for image in unit.images]
    limit = 100 if models.window(model) <= 200_000 else 600
    require(len(found) <= limit, f"too many images: {len(found)} > {limit}")
    side, scope = (3000, " for many-image requests") if len(found) > 20 else (8000, "")
    paths = [path for path, image in found if max(image.width, image.height) > side]
    require(
        not paths,
        f"At least one of the image dimensions exceed max allowed size{scope}: {side} pixels",
        code="image_dimensions_too_large",
        details={"max_side_length_pixels": side, "paths": paths},
    )
