"""What is listed here is kept for good. A name or parameter may be added; none may go or move."""

import inspect
import subprocess
import sys
from operator import attrgetter

import pytest

import snapframes

SIGNATURES = {
    "Archive": "location * create",
    "Archive.block": "number conversation",
    "Archive.close": "",
    "Archive.conversations": "",
    "Archive.delete": "conversation",
    "Archive.misreads": "conversation",
    "Archive.restore": "conversation",
    "Archive.search": "text conversation",
    "Compactor": """model budget archive * policy summarizer handoffs shape route trigger target tail pin typed
        typed_budget strings max_frames draw_tools cache_marker redact counter request_counter before_pass
        after_pass""",
    "Compactor.acompact": "history",
    "Compactor.answer": "call * conversation verify receipt",
    "Compactor.compact": "history * conversation system tools format pin force focus checkpoint turns_left now",
    "Compactor.hand_off": "history goal * conversation frames format",
    "Compactor.observe": "usage * conversation",
    "Compactor.plan": "history * conversation system tools format pin force",
    "Compactor.recall": "arguments * conversation",
    "Compactor.recall_tool": "format",
    "Compactor.recover": "error * conversation",
    "Compactor.restore": "history * conversation format",
    "Compactor.verify": "call * conversation receipt",
    "Frame": "png width height tokens",
    "Handoff": "* original_goal next_goal user_words files_changed failed_commands decisions refuted frames",
    "Handoff.advice": "windows_left",
    "Handoff.first_message": "model * format",
    "Handoff.load": "path",
    "Handoff.save": "path",
    "Handoff.to_json": "",
    "Handoff.to_markdown": "",
    "Policy": "* name description strategies trigger target tail",
    "Policy.load": "policy",
    "Policy.to_json": "",
    "Profile": "model provider window_tokens tokenizer billing limits route shape",
    "Report": """model format shape budget tokens_before tokens_after frames frame_tokens images request_bytes savings
        reason rewritten_tokens rewrote_sealed warnings""",
    "Report.as_dict": "",
    "Report.dollars": "when",
    "Result": "messages request report frames",
    "Summarizer": "model * client base_url api_key format fallback retries timeout_seconds window_tokens server",
    "Trigger": "* tokens window_share tokens_left messages unsealed request_bytes idle cost horizon read_cost",
    "count_tokens": "text_or_history model * system tools format counter",
    "hand_off": "history goal * model summarizer frames shape previous redact typed format",
    "profile_for": "model route",
    "recall_tool": "client",
    "render": "text model shape * format",
    "wrap": "client compactor * conversation aliases",
}
ERRORS = {"ArchiveError", "CannotFitError", "InputError", "SnapframesError"}


def test_the_public_names_are_these():
    assert set(snapframes.__all__) == ERRORS | {name for name in SIGNATURES if "." not in name}
    assert all(issubclass(getattr(snapframes, name), snapframes.SnapframesError) for name in ERRORS)


@pytest.mark.parametrize("name", SIGNATURES)
def test_calls_written_against_a_release_still_bind(name):
    positional, _, keywords = (names.split() for names in SIGNATURES[name].partition("*"))
    parameters = inspect.signature(attrgetter(name)(snapframes)).parameters
    assert [parameter for parameter in parameters if parameter != "self"][: len(positional)] == positional
    assert set(keywords) <= set(parameters)


def test_importing_the_package_and_making_a_pass_load_no_sdk():
    code = """
import sys, snapframes
assert "numpy" not in sys.modules
history = [{"role": role, "content": "<returncode>0</returncode> ok" * 99} for role in ["user", "assistant"] * 20]
assert snapframes.Compactor("claude-opus-5", 9000).compact(history).report.frames
assert not {"anthropic", "openai", "google.genai", "genai_prices"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
