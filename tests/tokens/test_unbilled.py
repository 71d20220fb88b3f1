"""What a provider does not read is not counted, and what it reads is counted as what it is."""

import base64
import io
import random

import pytest
from pypdf import PdfWriter

from snapframes import Compactor, count_tokens
from tests.harness_samples import anthropic_items
from tests.histories import Talk, prose

MODEL = "claude-opus-5"
LONG = prose(random.Random(0), 4000)


def test_a_deferred_tool_is_counted_once_it_is_loaded():
    tools = [{"name": name, "description": LONG, "input_schema": {}, "defer_loading": True} for name in ("a", "b")]
    talk = Talk().user("Go")
    assert count_tokens(talk.body() | {"tools": tools}, model=MODEL) == count_tokens(talk.body(), model=MODEL)
    talk.messages += anthropic_items("a")["loaded tool"]
    added = count_tokens(talk.body() | {"tools": tools}, model=MODEL) - count_tokens(talk.body(), model=MODEL)
    assert added == pytest.approx(count_tokens(Talk().user(LONG).body(), model=MODEL), rel=0.1)


def test_an_expired_system_message_is_not_counted():
    plain, reminded = Talk().user("Go"), Talk().user("Go")
    reminded.messages.append({"role": "system", "clear_at": "next_user_message", "content": LONG})
    assert count_tokens(reminded.body(), model=MODEL) > 1000
    assert count_tokens(reminded.rounds(1).body(), model=MODEL) == count_tokens(plain.rounds(1).body(), model=MODEL)


@pytest.mark.parametrize(("content", "is_ignored"), [("A summary.", True), (None, False)])
def test_history_before_a_compaction_block_is_neither_counted_nor_touched(content, is_ignored):
    talk = Talk().user("Go").rounds(30)
    talk.messages.append({"role": "assistant", "content": [{"type": "compaction", "content": content}]})
    result = Compactor(MODEL, 8000).compact(talk.user("Go on").body())
    assert (result.report.tokens_before < 100) == (result.request == talk.body()) == is_ignored


def test_audio_is_not_counted_as_text():
    clip = {"type": "input_audio", "audio_url": "data:audio/wav;base64," + "UklG" * 100_000}
    assert count_tokens({"input": [{"role": "user", "content": [clip]}]}, model="gpt-5.5") < 2000


def test_a_pdf_costs_its_pages():
    writer, file = PdfWriter(), io.BytesIO()
    for _ in range(7):
        writer.add_blank_page(100, 100)
    writer.write(file)
    data = base64.b64encode(file.getvalue() + b"% /Type /Page\n").decode()
    document = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}}
    assert count_tokens([{"role": "user", "content": [document]}], model=MODEL) // 3000 == 7
