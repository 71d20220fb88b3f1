"""What a log leaves out of the requests that it records, as their bills show it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from snapframes.logs.recorded import LoggedCompaction
from snapframes.logs.source import Source
from snapframes.profiles.profile import Profile
from snapframes.tokens.estimator import estimate_tokens
from snapframes.tokens.meter import Meter
from snapframes.transcript.message import Transcript
from snapframes.wire.request import Request

# Over less growth than this, one reminder would pass for a property of the whole history.
_LEAST_GROWTH_TOKENS = 4000
# Outside these bounds, the bills are not for the history that the log shows.
_LEAST_SCALE, _MOST_SCALE = 0.8, 2.0
# A bill below this share of the one before is for a history that something has shortened.
_SHORTENED_SHARE = 0.8
_FILLER = " tool"


@dataclass(frozen=True, slots=True)
class Omitted:
    """`fixed_tokens` stand for the system prompt and tools, which no pass can shrink.

    `scale` is what the history was billed for each token that we estimate. It covers the reasoning and reminders that
    were sent with it, and the estimate's own error.
    """

    fixed_tokens: int = 0
    scale: float = 1.0

    def counter(self, profile: Profile) -> Callable[[str], int]:
        """Return a token counter for `Compactor` and `Meter`. It remembers, since a run is replayed several times."""
        return cache(lambda text: round(estimate_tokens(text, profile.tokenizer) * self.scale))

    def filled_in(self, transcript: Transcript, profile: Profile) -> Transcript:
        """Return the transcript with a system prompt that is longer by `fixed_tokens`."""
        sample_words = 1000
        word_tokens = self.counter(profile)(_FILLER * sample_words) / sample_words
        return replace(transcript, system=transcript.system + _FILLER * round(self.fixed_tokens / word_tokens))


def omitted_from(whole: Request, bills: Sequence[tuple[int, int]], profile: Profile) -> Omitted:
    """Fit the first bill and the largest. Each of `bills` is a count of the body's messages and their input tokens."""
    if not bills:
        return Omitted()
    (first_end, first_billed), (last_end, last_billed) = bills[0], max(bills, key=lambda bill: bill[1])
    estimate, without_text = Meter(profile), Meter(profile, lambda _: 0)

    def split(end: int) -> tuple[int, int]:
        """Return the tokens of the request's text, which a counter can scale, and those of its images and framing."""
        request = replace(whole, messages=whole.given[len(whole.preamble) : end])
        rest = without_text.request(request).tokens
        return estimate.request(request).tokens - rest, rest

    (first_text, first_rest), (last_text, last_rest) = split(first_end), split(last_end)
    scale = 1.0
    if last_text - first_text >= _LEAST_GROWTH_TOKENS:
        billed_growth = (last_billed - last_rest) - (first_billed - first_rest)
        scale = min(max(billed_growth / (last_text - first_text), _LEAST_SCALE), _MOST_SCALE)
    # A count in a log is not trusted to size a text of ours beyond what the model could have been sent.
    fixed_tokens = min(first_billed - first_rest - round(first_text * scale), profile.window_tokens)
    return Omitted(max(0, fixed_tokens), scale)


def unlogged_compactions(source: Source) -> Iterator[LoggedCompaction]:
    """Yield the places where the bills fall and stay down, though the log shows no compaction.

    The agent cleared old results there, or a proxy did. What was kept is unknown, so it counts as fixed from there on.
    """
    billed = [(reply, reply.usage.input_tokens) for reply in source.replies if reply.usage]
    for (before, tokens_before), (reply, tokens), (_, tokens_after) in zip(
        billed, billed[1:], billed[2:], strict=False
    ):
        fell = (
            before.model == reply.model and tokens < tokens_before * _SHORTENED_SHARE and tokens_after < tokens_before
        )
        is_logged = any(before.index <= one.index <= reply.index for one in source.compactions)
        if fell and before.index < reply.index and not is_logged:
            yield LoggedCompaction(reply.index)
