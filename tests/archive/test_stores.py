"""What every kind of store must do."""

import copy
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from snapframes import ArchiveError, InputError
from snapframes.archive import drawings
from snapframes.archive.columns import png_in
from snapframes.archive.encoding import unpacked
from snapframes.archive.log import DamagedError
from tests.archive.runs import log_of, long_talk, stored, worker
from tests.histories import text_of

NAMES = ["a", "A", "a/passes", "../a", "a/", "%", "_", "a%2F", "..", "' OR ''='", "é", "e\u0301", "😀" * 256, " "]


def test_objects_are_listed_by_folder_and_replaced_by_name(connect):
    store = connect().store
    store.put("a", {"x/2": b"old", "x/1": b"", "xy/1": b"\x00\xff"})
    store.put("a", {"x/2": b"new"})
    assert connect().store.names("a", "x/") == ["x/1", "x/2"]
    assert connect().store.get("a", ["x/2", "x/3", "x/1", "xy/1"]) == [b"new", None, b"", b"\x00\xff"]


def test_objects_are_removed_by_name_and_a_conversation_goes_with_its_last(connect):
    store = connect().store
    for conversation in "ab":
        store.put(conversation, {"x/1": b"1", "y/1": b"2"})
    store.remove("a", ["x/1", "x/never"])
    assert [connect().store.names(conversation, "") for conversation in "ab"] == [["y/1"], ["x/1", "y/1"]]
    store.remove("a", ["y/1"])
    assert connect().store.conversations() == ["b"]


def test_pruning_takes_the_old_conversations_whole_and_no_others(connect):
    compactor, talk, now = worker(connect()), long_talk(), time.time()
    for name, days in (("old", 31), ("revived", 40), ("recent", 29)):
        compactor.compact(talk.body(), conversation=name, now=now - days * 86_400)
    compactor.compact(talk.rounds(1).body(), conversation="revived", checkpoint=True)
    archive = connect()
    archive.store.put("half written", {"objects/1": b"x"})
    assert archive.prune("30d", dry_run=True) == ["old"]
    assert len(archive.store.conversations()) == 4
    assert archive.prune(timedelta(days=30)) == ["old"]
    assert connect().store.conversations() == ["recent", "revived"]
    assert connect().restore("revived") == talk.body()
    compactor.compact(talk.body(), conversation="old")
    assert connect().restore("old") == talk.body()


def test_old_frames_are_dropped_and_the_last_pass_is_still_sent_as_it_was(connect, monkeypatch, caplog):
    monkeypatch.setattr(drawings, "_LEAST_BYTES", 0)
    compactor, talk, drawn = worker(connect()), long_talk(), set()
    for _ in range(4):
        last = compactor.compact(talk.rounds(10, 1500).body())
        drawn |= {frame.png for frame in last.frames}
    held = {png_in(data) for data in stored(connect()).values() if data.startswith((b"\x89PNG", b"cols"))}
    assert {frame.png for frame in last.frames} <= held < drawn
    assert worker(connect()).compact(talk.body()).request == last.request
    assert connect().restore() == talk.body()
    assert "damaged" not in caplog.text


def test_no_name_reaches_another_conversation(connect):
    compactor = worker(connect())
    for number, name in enumerate(NAMES):
        compactor.compact([{"role": "user", "content": f"word{number}."}], conversation=name, checkpoint=True)
    archive = connect()
    assert archive.conversations() == sorted(NAMES)
    for number, name in enumerate(NAMES):
        assert [hit.context for hit in archive.search("word", name)] == [f"word{number}."]
        archive.delete(name)
        assert not stored(archive, name)
        assert archive.conversations() == sorted(NAMES[number + 1 :])


@pytest.mark.parametrize("name", ["", "a\nb", "\x00", "\ud800", "x" * 257, 7])
def test_an_unusable_name_is_refused(name):
    with pytest.raises(InputError, match="1 to 256 printable"):
        worker().compact(long_talk().body(), conversation=name)


@pytest.mark.parametrize("replaces", [False, True])
def test_any_worker_continues_with_the_same_bytes(connect, replaces):
    talk, alone, warm = long_talk(rounds=6), worker(), [worker(connect()), worker(connect())]
    kept, passes = list(talk.messages), 0
    for turn in range(9):
        kept += talk.rounds(2, 1500).messages[-4:]
        result = [*warm, worker(connect())][turn % 3].compact(talk.body(kept), now=turn)
        assert result.request == alone.compact(talk.body(kept), now=turn).request
        kept, passes = list(result.messages) if replaces else kept, passes + result.report.compacted
    assert passes > 2
    assert worker(connect()).restore(talk.body(kept)) == talk.body()


def test_a_worker_recalls_what_another_has_archived_since(connect):
    talk, first = long_talk(), worker(connect())
    first.compact(talk.body())
    talk.tools(("Bash", {"command": "git log"}, "9f2c41d07b3e")).rounds(12, 1500)
    assert worker(connect()).compact(talk.body()).report.compacted
    assert "Exact matches: 1" in first.recall(search="9f2c41d07b3e")


def test_forks_and_rewinds_keep_their_own_blocks(connect):
    compactor, trunk = worker(connect()), long_talk()
    at_fork = compactor.compact(trunk.body()).request
    branches = {word: copy.deepcopy(trunk).say("Done.").user(word).rounds(9, 1500) for word in ("ZEBRA", "QUOKKA")}
    sent = {word: compactor.compact(talk.body()).request for word, talk in branches.items()}
    assert connect().restore() == branches["QUOKKA"].body()
    for word, other in (("ZEBRA", "QUOKKA"), ("QUOKKA", "ZEBRA")):
        fresh = worker(connect())
        assert fresh.compact(branches[word].body()).request == sent[word]
        assert other not in text_of(sent[word])
        assert fresh.recall(search=word).startswith("Exact")
        assert fresh.recall(search=other).startswith("No match")
        assert fresh.restore(sent[word]) == branches[word].body()
    assert compactor.compact(trunk.body()).request == at_fork
    assert compactor.recall(search="ZEBRA").startswith("No match")


def test_passes_written_at_once_are_both_kept(connect, monkeypatch):
    trunk, racers = long_talk(), [worker(connect()), worker(connect())]
    for racer in racers:
        racer.compact(trunk.body())
    names = racers[0].archive.store.names("default", "passes/")
    talks = [copy.deepcopy(trunk).say("Done.").user(word) for word in ("left", "right")]
    with monkeypatch.context() as neither_sees_the_other:
        for racer, talk in zip(racers, talks, strict=True):
            neither_sees_the_other.setattr(racer.archive.store, "names", lambda *_: names)
            racer.compact(talk.body(), checkpoint=True, now=1)
    log = log_of(connect())
    assert [made.sequence for made in log.passes] == [1, 2, 3]
    assert {log.originals(made)[-1].parts[0].text for made in log.passes[1:]} == {"left", "right"}


def test_threads_share_an_archive(connect):
    archive = connect()
    compactor = worker(archive)

    def run(seed):
        talk, name = long_talk(request=f"Task {seed}.", rounds=8, seed=seed), f"thread {seed}"
        for _ in range(3):
            compactor.compact(talk.rounds(2, 1500, seed).body(), conversation=name, checkpoint=True)
            assert archive.block(1, name).text == f"Task {seed}."
        return connect().restore(name) == talk.body()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(4)))


def test_a_conversation_deleted_elsewhere_is_stored_afresh(connect):
    compactor, talk = worker(connect()), long_talk()
    compactor.compact(talk.body())
    connect().delete("default")
    assert "nothing has been archived" in compactor.recall(block=1)
    with pytest.raises(InputError, match="no conversation 'default'; it is empty"):
        connect().restore()
    compactor.compact(talk.body())
    assert connect().restore() == talk.body()
    assert log_of(connect()).whole(log_of(connect()).passes[0]).segments[0].frames


def test_a_failed_write_fails_the_pass_and_changes_nothing(connect, monkeypatch):
    def refuse(*_):
        raise ArchiveError("no room")

    compactor, talk = worker(connect()), long_talk()
    body = talk.body()
    with monkeypatch.context() as broken, pytest.raises(ArchiveError, match="no room"):
        broken.setattr(compactor.archive.store, "put", refuse)
        compactor.compact(body)
    assert body == long_talk().body()
    assert compactor.compact(body).report.compacted
    assert connect().restore() == body


def name_of(archive, kind):
    objects = stored(archive)
    made = unpacked(objects[max(name for name in objects if name.startswith("passes/"))])
    frame = next(name for name, data in objects.items() if data.startswith(b"\x89PNG"))
    return {"frame": frame, "segment": made["segments"][0], "chunk": made["chunks"][0][0]}[kind]


@pytest.mark.parametrize("kind", ["frame", "segment"])
@pytest.mark.parametrize("replaces", [False, True])
def test_a_damaged_frame_or_segment_is_planned_again(connect, kind, replaces, caplog):
    talk = long_talk()
    first = worker(connect()).compact(talk.body())
    before = stored(connect())
    connect().store.put("default", {(name := name_of(connect(), kind)): b"rot"})
    assert connect().restore() == talk.body()
    assert worker(connect()).compact(first.request if replaces else talk.body()).request == first.request
    assert "does not match its checksum" in caplog.text
    assert stored(connect())[name] == before[name]
    assert not worker(connect()).compact(talk.body()).report.compacted


def test_damaged_originals_are_reported_and_stored_again_by_a_host_that_has_them(connect):
    talk, compactor = long_talk(), worker(connect())
    compactor.compact(talk.body())
    connect().store.put("default", {name_of(connect(), "chunk"): b"rot"})
    with pytest.raises(DamagedError, match="checksum"):
        connect().restore()
    with pytest.raises(DamagedError, match="checksum"):
        compactor.recall(block=1)
    compactor.compact(talk.rounds(1).body(), checkpoint=True)
    assert connect().restore() == talk.body()


def test_a_damaged_pass_or_note_does_not_stop_the_run(connect, caplog):
    talk = long_talk()
    first = worker(connect()).compact(talk.body())
    (name,) = connect().store.names("default", "passes/")
    connect().store.put("default", {"corrections/00000001": b"rot", name: b"rot"})
    with pytest.raises(DamagedError, match="latest pass"):
        connect().restore()
    assert worker(connect()).compact(talk.body()).request == first.request
    assert f"{name} cannot be read" in caplog.text
    assert connect().restore() == talk.body()


def test_an_abandoned_write_is_invisible_and_can_be_deleted(connect):
    archive = connect()
    archive.store.put("half", {"objects/1": b"x"})
    assert archive.conversations() == []
    archive.delete("half")
    assert archive.store.conversations() == []
