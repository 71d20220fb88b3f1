"""From a file and the budgeting options to a compactor and the request to give it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from snapframes.archive.log import DEFAULT_CONVERSATION
from snapframes.cli.archiving import check_same_conversation
from snapframes.cli.terminal import warn
from snapframes.compaction.compactor import Compactor
from snapframes.compaction.report import Report, Result
from snapframes.errors import InputError
from snapframes.frames.layout import canvas_for
from snapframes.logs.source import Source, load_source
from snapframes.policies.policy import Policy, default_policy
from snapframes.policies.triggers import Amount, Trigger
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import logged_profile, profile_for, wire_name
from snapframes.redaction import Redactor, default_redactor, redacted_wire
from snapframes.summary.summarizer import Summarizer
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Json, Kind
from snapframes.transcript.parts import sendable
from snapframes.wire.codec import Codec, present
from snapframes.wire.request import read_request

# A single run has no later turn to leave room for, so a given tail does not lower its aim.
_TARGET_WITH_TAIL = 0.97
# It only settles the format of a request, and the size of a token.
_ANY_MODEL = "claude-opus-5"


@dataclass(frozen=True, slots=True)
class Session:
    source: Source
    compactor: Compactor
    body: Json
    format: str
    typed: Callable[[str], bool | None]
    had_secrets: bool

    def plan(self) -> Report:
        report = self.compactor.plan(self.body, format=self.format)
        return self._warned(report)

    def compact(self, conversation: str | None = None, *, checkpoint: bool = False) -> Result:
        name = conversation or DEFAULT_CONVERSATION
        result = self.compactor.compact(self.body, format=self.format, conversation=name, checkpoint=checkpoint)
        self._warned(result.report)
        if self.had_secrets:
            sent = read_request(result.request, "", format=self.format).messages
            if any(part.kind is Kind.REASONING and part.opaque_chars for message in sent for part in message.parts):
                warn(["secrets were replaced in a request that keeps signed reasoning, so the provider may refuse it"])
        return result

    def blocks(self) -> list[Block]:
        return History(read_request(self.body, "", format=self.format).messages, self.typed).blocks

    def check_archive(self, conversation: str | None, *, force: bool) -> None:
        request = read_request(self.body, "", format=self.format)
        check_same_conversation(self.compactor.archive, conversation or DEFAULT_CONVERSATION, request, force=force)

    def _warned(self, report: Report) -> Report:
        warn(report.warnings)
        profile = self.compactor.profile
        if report.tokens_after > profile.window_tokens:
            window = f"the window of {profile.model}, {profile.window_tokens:,} tokens"
            warn([f"the request is above {window}, so the provider may refuse it; lower --budget"])
        return report


def check_settings(settings: dict[str, Any], *, dry_run: bool = False) -> list[str]:
    """Raises, once, what every file would fail on. Returns the files that the settings read."""
    if settings["model"]:
        profile = profile_for(settings["model"], settings.get("route"))
        if settings.get("shape") and settings.get("max_frames") != 0:
            canvas_for(profile, settings["shape"])
    if settings.get("redact"):
        default_redactor()
    policy = Policy.load(settings.get("policy") or "default")
    if policy.needs_model and not (settings.get("summarizer") or dry_run):
        raise InputError(f"the policy {policy.name} writes summaries; name a model for that with --summarizer")
    if settings.get("base_url") and not settings.get("summarizer"):
        raise click.UsageError("--base-url goes with --summarizer")
    warn(profile.notes if settings["model"] else ())
    named, archive = (settings["model"] or "", settings.get("policy") or ""), settings.get("archive")
    return [name for name in named if name.endswith(".json")] + ([str(Path(archive).expanduser())] if archive else [])


def read(file: str, profile: Profile | None, *, as_text: bool = False, skip_broken: bool = False) -> Source:
    source = load_source(file, profile, skip_broken=skip_broken, as_text=as_text)
    warn(source.warnings)
    return source


def read_for(file: str, model: str | None, **reading: bool) -> Source:
    """Read a file for the model that the user named, if they named one."""
    return read(file, profile_for(model) if model else None, **reading)


def model_of(source: Source, given: str | None) -> str:
    """Return the model that the user gave, or else the one that the file names."""
    if given:
        return given
    if not source.model:
        raise InputError(f"{source.document.name} names no model; give one with --model")
    try:
        warn(logged_profile(source.model).notes)
    except InputError as error:
        raise InputError(
            f"{source.document.name} names the unknown model {source.model[:80]!r}; "
            "give --model with one that `snapframes models` lists, or with a profile"
        ) from error
    return source.model


def likely_profile(source: Source, given: str | None) -> Profile:
    """Return a profile for a command that can do without a model: the user's, the file's, or else any."""
    if given:
        return profile_for(given)
    with suppress(InputError):
        return logged_profile(source.model or _ANY_MODEL)
    return profile_for(_ANY_MODEL)


def compactor_for(
    file: str,
    *,
    model: str | None,
    budget: int | None = None,
    shape: str | None = None,
    to: str | None = None,
    tail: Amount | None = None,
    pin: Sequence[str] = (),
    recall_tool: bool = False,
    route: str | None = None,
    max_frames: int | None = None,
    max_images: int | None = None,
    max_bytes: int | None = None,
    redact: bool = False,
    archive: str | None = None,
    policy: str | None = None,
    summarizer: str | None = None,
    base_url: str | None = None,
    focus: str | None = None,
    **reading: bool,
) -> Session:
    source = read_for(file, model, **reading)
    model = model_of(source, model)
    profile = _with_limits(profile_for(model, route), max_images, max_bytes)
    codec = source.codec_for(profile, to)
    given = source.body(codec, wire_name(model))
    redactor = default_redactor() if redact else None
    body = redacted_wire(given, redactor) if redactor else given
    typed = _typed_once_redacted(source, redactor) if redactor else source.typed
    chosen = Policy.load(policy or default_policy(bool(summarizer)), **present(focus=focus))
    # Only `plan` gets here without a summarizer that its policy needs, and a plan calls none.
    writer = Summarizer(summarizer, base_url=base_url) if summarizer else str if chosen.needs_model else None
    compactor = Compactor(
        profile,
        budget,
        archive,
        policy=chosen,
        summarizer=writer,
        shape=shape,
        trigger=Trigger(tokens=None),
        target=None if tail is None else _TARGET_WITH_TAIL,
        tail="fill" if tail is None and chosen.tail is None else tail,
        pin=[int(text.lstrip("#")) if text.removeprefix("#").isdecimal() else text for text in pin],
        typed=typed,
        max_frames=max_frames,
        # An archive can bring back history that the file no longer holds.
        redact=redactor if archive else None,
    )
    had_secrets = body != given
    if recall_tool:
        body = with_tool(body, codec, compactor.recall_tool(codec.name))
    return Session(source, compactor, body, codec.name, typed, had_secrets)


def _with_limits(profile: Profile, images: int | None, request_bytes: int | None) -> Profile:
    limits = profile.limits
    images = limits.images if images is None else images
    return replace(profile, limits=replace(limits, images=images, request_bytes=request_bytes or limits.request_bytes))


def _typed_once_redacted(source: Source, redactor: Redactor) -> Callable[[str], bool | None]:
    """A log's word on who typed a text is looked up by that text, which redaction may change."""
    messages = (message for message in source.transcript.messages if message.role == "user")
    texts = (sendable(part.text) for message in messages for part in message.parts if part.kind is not Kind.RESULT)
    return {redacted_wire(text, redactor): source.typed(text) for text in texts}.get


def with_tool(body: Json, codec: Codec, tool: Json) -> Json:
    name = codec.read_tools(codec.envelope(None, [tool]))[0].name
    is_listed = any(listed.name.endswith(name) for listed in codec.read_tools(body))
    return body if is_listed else codec.with_tool(body, tool)
