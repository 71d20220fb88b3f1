"""Every number that weighs one fate against another, each with what chose it.

"Replay" is `snapframes bench hindsight` on claude-opus-5 at a fifth of each transcript's size, and "fit" is
`benchmarks/fit_need.py`. `docs/benchmarks.md` has their figures. "Judgement" marks a number that nothing measured.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from snapframes.plan.state import Topic


@dataclass(frozen=True, slots=True)
class NeedWeights:
    """The logarithm of a block's need for each character is the sum of the weights that apply to it. From the fit.

    Tool output that neither failed nor was come back to is the baseline.
    """

    call: float = 0.46
    assistant: float = -0.22
    other_words: float = -0.14
    failed: float = -1.14
    # A later call names the same file or symbol.
    revisited: float = -0.36
    # Times the logarithm of the number of blocks since, and of the block's length.
    age: float = -0.97
    length: float = -0.18


@dataclass(frozen=True, slots=True)
class Tuning:
    need: NeedWeights = field(default_factory=NeedWeights)

    # Sizes, as shares of the trigger.
    # Judgement: it leaves about a third of the budget for new history between passes.
    target: float = 0.68
    # Judgement: a single run has no later turn to leave room for.
    single_run_target: float = 0.97
    # How far a pass may exceed the default target if that lets it delete nothing. In the replay 0.95 lost more.
    ceiling: float = 0.98
    # Judgement: how far a large last round may raise the target. It leaves room for a usual round before the next pass.
    raised_target: float = 0.95
    # Judgement: the target is raised when what cannot shrink leaves less of it than this.
    least_free_share: float = 0.7
    # Judgement: the tail as it is by default, and what is left of it before any history is deleted.
    tail: float = 0.2
    short_tail: float = 0.08

    # A rewrite leaves room for this many later passes to append. In the replay, 1.5 left 37% of passes rewriting and
    # 2 left 32%. With 3 it was 28%, but more needs were out of sight.
    appends_ahead: float = 2.0
    # Judgement: that room is at most this share of the old history's, and is left only if frames cost at most
    # `ahead_density` of their text. With sparser frames it would lose more history than the cache is worth.
    ahead_share: float = 0.3
    ahead_density: float = 0.25
    # Judgement: breaking the cache of a sealed token costs this share of what an average token is worth.
    cache_price: float = 0.1
    # Judgement: a token of an earlier record whose originals are gone is worth this share of an average one.
    inherited_worth: float = 0.5
    # Judgement: this share of the route's limits on images and bytes is left for the turns before the next pass.
    limit_reserve: float = 0.1

    # An excerpt's length. From the fit: it holds `excerpt_gain` times the needs that its length would suggest.
    excerpt_chars: int = 1200
    excerpt_gain: float = 1.3
    # Judgement: a head and an end shorter than this say nothing, and a result this short stays with its call.
    shortest_excerpt_chars: int = 300
    short_result_chars: int = 100
    # Judgement: neither one block nor the last round may crowd out the rest by taking more of the room than this.
    largest_share: float = 0.5
    # Judgement: the task and the standing instructions stay text while they take at most this share of the room, and
    # other typed text within this share of what the last round leaves.
    orders_share: float = 0.85
    typed_share: float = 0.7
    # Judgement: typed text above the price of a dense frame on Claude is a paste, drawn before anything is deleted.
    paste_tokens: int = 1500
    # Judgement: frames must beat text by this factor, since reading them is less sure and costs some output.
    frame_margin: float = 1.05
    # From `benchmarks/density.py`: an image is valued as the text that its tokens would hold on Claude.
    attachment_chars_per_token: float = 2.3

    # Judgement: the digest may take this share of the room, and this share of what its blocks would have cost.
    digest_share: float = 0.12
    digest_cost: float = 0.5
    # Judgement: how much a fact of each topic is needed, against the others of its age.
    fact_worth: Mapping[Topic, int] = field(
        default_factory=lambda: {
            Topic.COMMIT: 8, Topic.CHANGED: 6, Topic.ANSWER: 6, Topic.ASKED: 6, Topic.FAILED: 2, Topic.READ: 2
        }
    )  # fmt: skip
    # Judgement: a fact is quoted up to this many characters.
    fact_chars: Mapping[Topic, int] = field(
        default_factory=lambda: {Topic.COMMIT: 80, Topic.ANSWER: 280, Topic.ASKED: 200, Topic.FAILED: 70}
    )
    # Judgement: a summary is given at least this share of the goal, or of a single run's, and 150 tokens.
    summary_share: float = 0.1
    single_run_summary_share: float = 0.33
    shortest_summary_tokens: int = 150
    # Judgement: the list of files takes this share of a summary's room, and a handoff at most this many tokens.
    file_list_share: float = 0.25
    handoff_tokens: int = 5000
    # Judgement: the agent's to-do list is cut to this share of the budget.
    todo_share: float = 0.08

    # Judgement: the list of exact strings gets a token for so many characters in small or large type, up to a share
    # of the frames' tokens. When room is short it gets `least_strings` of that.
    small_chars_per_string_token: int = 120
    large_chars_per_string_token: int = 240
    most_strings: float = 0.15
    least_strings: float = 0.25
    # From the fit: a string that the agent or the user has said is this many times as likely to be said again.
    said_string_gain: float = 8.0
    # How likely a reader is to get each kind of string wrong, against a hash. In blind readings nearly every miss was
    # a hash or a number; the rest of the scale is judgement.
    string_risk: Mapping[str, float] = field(
        default_factory=lambda: {
            "hash": 1, "uuid": 1, "id": 0.7, "address": 0.5, "number": 0.5, "ticket": 0.5, "version": 0.3, "path": 0.1
        }
    )  # fmt: skip

    # Passes that the budget does not demand.
    # Judgement: such a pass must free this share of the request, or it is not worth a cache miss.
    least_gain: float = 0.03
    # Judgement: one made for its bytes aims at this share of their trigger.
    bytes_after_pass: float = 0.75
    # Judgement: one made to save money must return this many times the price of its rewrite, over at most so many
    # turns. Passes that barely pay would crowd out better ones.
    return_on_rewrite: float = 2.0
    longest_horizon: int = 60
    # Judgement: it keeps a short tail, since all of the tail is written to the cache again.
    cost_saving_tail_tokens: int = 6000
    # It waits until it can take this much, since each pass leaves a frame part empty. In `savings` on 16 transcripts
    # that made a half to a third as many passes, for the same bill on Claude and a lower one on Gemini.
    least_cost_saving_tokens: int = 20_000
    # Judgement: after a plan that would not have paid, the request grows by this much before another is made.
    growth_before_replanning_tokens: int = 4000
    # Judgement: a single run plans again if an earlier one filled less than this share of the target.
    full_enough: float = 0.8
    # Judgement: a new result is drawn at once only if it is this long and that saves this share. It needs an image of
    # its own and a second copy of the legend.
    drawn_result_chars: int = 4000
    drawn_result_saving: float = 0.2


TUNING = Tuning()
