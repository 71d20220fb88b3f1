import random

import pytest

from benchmarks.search import fill, found_first, generated_texts, misreadings
from snapframes import InputError
from snapframes.archive.search import MOST_HITS, Index
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind, Part


def search(query, *texts):
    return Index([Block(n, Part(Kind.RESULT, text), n, 0) for n, text in enumerate(texts, 1)]).search(query)


def places(query, *texts):
    return [(hit.block, hit.line, hit.matched, hit.errors) for hit in search(query, *texts)]


def test_a_misread_hash_finds_its_block_among_other_hashes():
    rng = random.Random(0)
    archive = fill(None, generated_texts(rng, 400_000))
    for errors in (1, 2):
        assert found_first(archive, misreadings(archive, rng, 100, errors)) >= 95


def test_literal_matches_hide_looser_ones():
    assert places("a.*b", "A.*B", "x\ny a.*b\n\na.*b", "aXb") == [(2, 2, "a.*b", 0), (2, 4, "a.*b", 0)]


def test_case_and_spacing_are_ignored_next():
    assert places("if x: return", "z\nIF x:\r\n\t    return") == [(1, 2, "IF x:\r\n\t    return", 0)]


def test_the_nearest_match_is_first_and_two_on_a_line_are_both_shown():
    found = places("9f2c41d07b3e", "9f2c41d17b8e", "9f2c41d07c3e or 9f2c4ld07b3e")
    assert found == [(2, 1, "9f2c41d07c3e", 1), (2, 1, "9f2c4ld07b3e", 1), (1, 1, "9f2c41d17b8e", 2)]


def test_a_few_words_in_any_order_find_their_block():
    texts = "The socket closed.\nWe retry on a stale cache.", "cache only", "A stale Socket spoilt the cache", "socket"
    hits = search('"cache" socket, stale', *texts)
    assert [(hit.block, hit.line, hit.scattered) for hit in hits] == [(3, 1, True), (1, 2, True)]
    assert search("cache socket absent", *texts) == []


def test_no_match_spans_two_blocks():
    assert places("9f2c41d07b3e", "x 9f2c41", "d07b3e y") == []


def test_other_scripts_and_lone_surrogates_come_back_whole():
    assert places("缓存已经更靳完毕", "é" * 99 + "缓存已经更新完毕" + "😀" * 99) == [(1, 1, "缓存已经更新完毕", 1)]
    assert search("b\ud800", "ab\ud800c")[0].context == "ab\ud800c"


def test_hits_are_bounded():
    hits = search("x", "x\n" * 2000)
    assert [hit.line for hit in hits] == list(range(1, MOST_HITS + 1))
    assert max(len(hit.context) for hit in search("needle", "x" * 9000 + "needle" * 900)) < 220


@pytest.mark.parametrize("query", ["", " \n", "x" * 401, None])
def test_an_unusable_query_is_refused(query):
    with pytest.raises(InputError, match="1 to 400"):
        search(query, "text")


def distance_to_nearest_stretch(query, text):
    row = [0] * (len(text) + 1)
    for count, wanted in enumerate(query, 1):
        above, row = row, [count]
        for index, character in enumerate(text):
            row.append(min(above[index] + (character != wanted), above[index + 1] + 1, row[-1] + 1))
    return min(row)


@pytest.mark.parametrize("alphabet", ["abc", "aé缓😀"])
def test_it_agrees_with_a_slow_obvious_search(alphabet):
    rng = random.Random(0)
    for _ in range(300):
        query = "".join(rng.choices(alphabet, k=rng.randrange(8, 12)))
        texts = ["".join(rng.choices(alphabet, k=rng.randrange(60))) for _ in range(3)]
        least = min(distance_to_nearest_stretch(query, text) for text in texts)
        hits = search(query, *texts)
        assert [hit.errors for hit in hits[:1]] == [least] * (least <= 2), (query, texts)
        assert all(hit.matched in hit.context and hit.context in texts[hit.block - 1] for hit in hits)
