import pytest

from snapframes import InputError
from snapframes.proxy.access import Access
from tests.histories import Talk
from tests.proxy.running import CLIENT, ref_in, running

ANN, BOB = "a" * 20, "b" * 20
BODY = Talk().user("The secret plan").rounds(30).body()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "proxy.example", ""])
def test_listening_beyond_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="--token"):
        Access.for_tokens((), None, host)
    with pytest.raises(InputError, match="16 to 200"):
        Access.for_tokens(("short",), None, host)


def test_no_caller_reaches_anothers_conversation(server):
    session = {"x-session-id": "same"}
    with running(server.url, tokens=(ANN, BOB), budget=12_000) as proxy:
        assert [proxy.post(BODY, path=f"{prefix}/v1/messages").status_code for prefix in ("", "/" + "c" * 20)] == [
            401
        ] * 2
        assert CLIENT.get(proxy.url).status_code == 401 and not server.requests
        proxy.post(BODY, session | {"x-snapframes-token": ANN})
        ref, (name,) = ref_in(server.requests[0]), proxy.proxy.archive.conversations()

        def reached(token):
            view = CLIENT.get(f"{proxy.url}/{token}/snapframes/view", params={"conversation": name})
            recalled = proxy.recall(f"/{token}", block=1, ref=ref), proxy.recall(f"/{token}", block=1)
            return ["secret plan" in text for text in (CLIENT.get(f"{proxy.url}/{token}/").text, view.text, *recalled)]

        assert reached(ANN) == [True] * 4 and reached(BOB) == [False] * 4
        # This end of the history would bring back all of it for its owner.
        proxy.post(BODY | {"messages": BODY["messages"][41:]}, session, f"/{BOB}/v1/messages")
    assert "secret plan" not in str(server.requests[1].body)
    assert ANN not in str(server.requests[0].headers) + name


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://site.example"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"host": "site.example"},
    ],
)
def test_a_web_page_can_neither_use_nor_read_it(headers, server):
    with running(server.url) as proxy:
        posts = [proxy.post(BODY, headers, path) for path in ("/v1/messages", "/snapframes/mcp", "/snapframes/hook")]
        responses = [*posts, CLIENT.get(proxy.url, headers=headers), CLIENT.options(proxy.url, headers=headers)]
    assert [response.status_code for response in responses] == [403] * 5 and not server.requests
