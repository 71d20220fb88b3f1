"""What a compactor does alike under every policy."""

import pytest

from snapframes import Compactor
from tests.histories import Talk, text_of
from tests.summary.recording import Recorder, compact, long_talk, until_pass


@pytest.mark.parametrize("policy", ["default", "summary"])
def test_carried_thinking_keeps_its_signed_text_though_the_archive_is_redacted(policy):
    talk = Talk().user("Go.").tools(("Bash", {}, "ok"), thinking="The key is hunter2.")
    talk.model = "claude-sonnet-4-6"
    compactor = Compactor(
        talk.model, 6000, policy=policy, summarizer=Recorder(), redact=lambda text: text.replace("hunter2", "***")
    )
    for _ in range(3):
        result = until_pass(compactor, talk)[1]
        assert "The key is hunter2." in text_of(result.messages[1])
        talk.messages = list(result.messages)


def test_only_unmeasured_frames_point_to_calibration():
    def report(**settings):
        return compact(Compactor("gpt-4.1", 6000, **settings), long_talk("openai-chat")).report

    assert "calibrate --model gpt-4.1" in str(report()) and not report().warnings
    assert not report(shape="classic").hint and not report(policy="shake").hint
