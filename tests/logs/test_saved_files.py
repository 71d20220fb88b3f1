"""The same transcript, as editors, shells and half-finished writes leave it."""

import gc
import gzip
import io
import json
import sys
from importlib import import_module

import pytest

from snapframes.errors import InputError
from snapframes.logs import saved_text
from snapframes.logs.source import load_source
from tests.logs.loading import PROFILE, SAMPLES, lines, load, said

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
LOG = SAMPLES["pi.jsonl"].decode()
LOG_LINES = LOG.splitlines(keepends=True)
DOCUMENT = SAMPLES["atif.json"].decode()

SAVED = {
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "two marks": lambda text: f"\ufeff{text}".encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: ("\n \n" + text.replace("}\n", "}\n\n\t\n")).encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "trimmed": lambda text: text.replace("  \n", "\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in two members": lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()),
    "zstandard": lambda text: zstd.compress(text.encode()),
}
RESHAPED = {
    "a list": lambda records: json.dumps(records, indent=2),
    "a list, a record a line": lambda records: "[\n" + ",\n".join(map(json.dumps, records)) + "\n]",
    "indented one after another": lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    "run together": lambda records: "".join(map(json.dumps, records)),
    "sorted keys": lambda records: "\n".join(json.dumps(record, sort_keys=True) for record in records),
    "a mark on each line": lambda records: "".join(f"\ufeff{json.dumps(record)}\n" for record in records),
    "in a code fence": lambda records: f"```json\n{lines(*records)}```\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_encodings_line_ends_and_packing(way, tmp_path):
    for name, clean in SAMPLES.items():
        (tmp_path / "file").write_bytes(SAVED[way](clean.decode()))
        source, expected = load_source(str(tmp_path / "file"), PROFILE), load(clean)
        assert (source.format, said(source)) == (expected.format, said(expected)), name
        assert any("Windows-1252" in warning for warning in source.warnings) == (way == "windows-1252")


@pytest.mark.parametrize("way", RESHAPED)
def test_records_in_other_layouts(way):
    for name, clean in SAMPLES.items():
        if name.endswith(".jsonl"):
            assert said(load(RESHAPED[way]([*map(json.loads, clean.splitlines())]))) == said(load(clean)), name


def test_standard_input(monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(LOG.encode("utf-16"))), encoding="utf-8")
    )
    assert said(load_source("-", PROFILE)) == said(load(LOG))


def test_unicode_line_separators_do_not_end_a_record():
    assert ("user", "Please\u2028mend\x85it.") in said(load(LOG.replace("Please mend it.", "Please\u2028mend\x85it.")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_last_line_cut_at_any_byte_is_left_out_with_a_warning(encoding):
    last = '{"type": "message", "ok": true, "message": {"role": "user", "content": "\\u00e9 日本 😀 {}"}}'.encode(
        encoding
    )
    for length in range(2, len(last)):
        source = load(LOG.encode(encoding) + last[:length])
        assert said(source) == said(load(LOG))
        assert source.warnings[0] == "line 10, the last, is cut off and was left out"


@pytest.mark.parametrize("broken", ['{"type": "mess', "{'type': 1}", "npm warn", "null", "\0" * 4000, '{"a": 1,}'])
@pytest.mark.parametrize("place", [0, 1, 4])
def test_a_broken_line_is_an_error_unless_skipped(broken, place):
    if not place and "\0" in broken:
        broken = '{"' + broken
    text = "".join([*LOG_LINES[:place], f"{broken}\n", *LOG_LINES[place:]])
    with pytest.raises(InputError, match=f"line {place + 1}: broken JSON .*--skip-broken-lines"):
        load(text)
    source = load(text, skip_broken=True)
    assert said(source) == said(load(LOG))
    assert source.warnings[-1] == f"skipped as broken: line {place + 1}"


def test_a_malformed_record_is_named_by_its_line_and_can_be_skipped():
    text = "\n" + LOG.replace('"toolCallId"', '"other"')
    with pytest.raises(InputError, match=r"line 6: not a valid record \(it lacks 'toolCallId'\)"):
        load(text)
    assert said(load(text, skip_broken=True)) == [pair for pair in said(load(LOG)) if pair[0] != "result"]


def test_a_document_cut_anywhere_is_never_plain_text():
    text = json.dumps([{"role": "user", "content": [{"type": "text", "text": "Hello"}]}], indent=1)
    for document in (text, DOCUMENT[:400]):
        for length in range(1, len(document)):
            with pytest.raises(InputError, match="broken JSON"):
                load(document[:length])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DOCUMENT.replace('"steps":', '"steps"'), "line 23: broken JSON"),
        (str(json.loads(DOCUMENT)), "line 1: broken JSON"),
        ('{messages: [{role: "user"}]}', "line 1: broken JSON"),
        ('["one", "two"', "it is cut off"),
        (f"// saved by hand\n{DOCUMENT}", "line 1: text stands before the JSON"),
        (LOG[20:], "line 1: broken JSON"),
        ('{"name": "shop", "version": 2}', "no transcript .*'name', 'version'.*--text"),
        ('{"level": "info"}\n{"level": "error"}\n', "no transcript .*--text"),
        ('[{"name": "Ada", "role": "admin"}]', "no transcript .*--text"),
        ('{"messages": []}', "no transcript .*--text"),
        ("[]", "holds no messages"),
        ('["one", "two"]', "holds no messages"),
        (LOG_LINES[0], r"holds no messages \(read as pi\)"),
    ],
    ids=range(13),
)
def test_json_that_cannot_be_read_says_why_and_can_be_read_as_text(text, message):
    with pytest.raises(InputError, match=message):
        load(text)
    assert load(text, as_text=True).document.text == text


def test_a_banner_before_a_document_can_be_skipped():
    assert said(load(f"Exporting session: one\n{DOCUMENT}", skip_broken=True)) == said(load(DOCUMENT))


def test_an_aider_history_can_be_read_as_text():
    assert load(SAMPLES["aider.md"], as_text=True).format == "text"


@pytest.mark.parametrize(
    "text",
    [
        "[2026-03-02 09:00:00] started\n[2026-03-02 09:00:01] done\n",
        "[    0.000000] Linux version 6.1\n",
        '[INFO] sent {"role": "user"}\n',
        "[![build](badge.svg)](ci)\n\n# Title\n",
        "[1] A footnote.\n",
        "[ ] buy milk\n[x] write tests\n",
        '["Quoted title"](page.md) is a link.\n',
        "[[bin]]\nname = 'tool'\n",
        "{{ greeting }}, {% if name %}friend{% endif %}\n",
        "{name} is replaced.\n",
        "42\n",
        'Send this:\n\n```json\n{"messages": [{"role": "user", "content": "Hi"}]}\n```\n',
        "A history looks so:\n```\n# aider chat started at 2026-03-02 09:00:00\n\n#### hi\n```\n",
        "\x1b[32mok\x1b[0m 10%\r100%\a\n",
        "日本語",
    ],
)
def test_ordinary_text_is_plain_text(text):
    source = load(text)
    assert (source.format, source.document.text, source.warnings) == ("text", text, ())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"\x89PNG\r\n\x1a\n", "is an image"),
        (b"SQLite format 3\0", "opencode export"),
        (bytes(range(256)) * 9, "binary data"),
        (b"\0" * 999, "binary data"),
        (b"\xff\xfe\x00\xd8a\x00", "binary data"),
        (gzip.compress(LOG.encode())[:-30], "damaged or cut short"),
        (gzip.compress(LOG.encode())[:20] + b"\xff" * 99, "damaged or cut short"),
        (zstd.compress(LOG.encode())[:-30], "damaged or cut short"),
    ],
    ids=range(11),
)
def test_a_file_that_is_not_text_says_what_it_is(data, message, tmp_path):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(InputError, match=message):
        load_source(str(tmp_path / "file"), PROFILE)


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("café x", "cp1252", "Windows-1252"),
        ("naïve “quoted” – 5 €\n", "cp1252", "Windows-1252"),
        ("plain " * 100_000 + "Größe\n", "cp1252", "Windows-1252"),
        ("1,2,20°\n" * 20, "cp1252", "Windows-1252"),
        ("ビルドは成功しました。", "shift-jis", "CP932"),
        ("plain\n" * 100_000 + "ビルドは成功しました。", "euc-jp", "EUC-JP"),
        ("构建已经完成，所有测试都通过了。", "gbk", "GB18030"),
    ],
    ids=range(7),
)
def test_a_legacy_encoding_is_named_in_a_warning(text, encoding, name):
    source = load(text.encode(encoding))
    assert source.document.text == text
    assert [f"read as {name};" in warning for warning in source.warnings] == [True]


def test_a_guess_at_the_encoding_names_the_line_that_called_for_it():
    (warning,) = load("one\ntwo\nПривет, мир\n".encode("cp1251")).warnings
    assert warning.startswith("line 3 is not UTF-8") and "save it as UTF-8" in warning


@pytest.mark.parametrize("text", ["Größe und Maß\n" * 40, "構築は完了。\n" * 40, "“Done.”\n" * 2])
@pytest.mark.parametrize("stray", [b"\xe9 end", b"\xe6\x97 end", b"\xe9"])
def test_a_stray_byte_does_not_change_how_the_rest_is_read(text, stray):
    source = load(text.encode() + stray)
    assert source.document.text.removesuffix(" end") == f"{text}\ufffd"
    line = text.count("\n") + 1
    assert source.warnings == (f"bytes that are not UTF-8, the first on line {line}, were read as U+FFFD",)


def test_a_stray_byte_before_all_else_outside_ascii_does_not_change_the_rest():
    plain = "All of the tests passed.\n" * 20
    source = load(plain.encode() + b"caf\xe9 " + f"{plain}It’s done → Größe.\n".encode())
    assert source.document.text == f"{plain}caf\ufffd {plain}It’s done → Größe.\n"
    assert source.warnings == ("bytes that are not UTF-8, the first on line 21, were read as U+FFFD",)


@pytest.mark.parametrize(("letter", "encoding"), [("é", "utf-8"), ("日", "utf-8"), ("😀", "utf-8"), ("é", "cp1252")])
def test_a_files_only_letter_outside_ascii_may_stand_anywhere(letter, encoding):
    plain = "All of the tests passed. " * 16
    for place in range(len(plain)):
        text = plain[:place] + letter + plain[place:]
        assert saved_text.text_of(text.encode(encoding), "file") == text


def test_a_stray_byte_does_not_break_its_record():
    log = LOG.replace("Please mend it.", "Grüße. " * 99 + "STRAY").encode().replace(b"STRAY", b"\xff")
    assert ("user", "Grüße. " * 99 + "\ufffd") in said(load(log))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_the_sample_may_end_inside_a_character(encoding):
    for length in range(120, 136):
        text = "a" * length + "😀 is well. " * 30
        assert load(text.encode(encoding)).document.text == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text",
    [
        "Привет",
        "一度だけ。\n",
        "BMW größe",
        "MZ",
        '<meta charset="big5">é',
        "+AGE- ~{x~} \x1b$B",
        "\x1b[0m" + "ok " * 99,
    ],
    ids=range(7),
)
def test_unicode_is_never_taken_for_something_else(text, encoding):
    source = load(text.encode(encoding))
    assert (source.document.text, source.warnings) == (text, ())


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_the_pieces_that_a_file_is_read_in_do_not_show(size, monkeypatch):
    texts = [LOG, DOCUMENT, "one\ntwo\rthree\n"]
    expected = [said(load(text)) for text in texts]
    monkeypatch.setattr(saved_text, "_CHUNK_BYTES", size)
    assert [said(load(text.replace("\n", "\r\n"))) for text in texts] == expected


STATUS = {
    "on the same line": ("Exporting session: ses_1", ""),
    "before": ("Exporting session: ses_1\n", ""),
    "after": ("", "\nDone in 2 s.\n"),
    "both": ("\x1b[2m[INFO] Exporting\x1b[0m\n" * 8, "\n[INFO] 1 session exported\n"),
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("place", STATUS)
def test_status_text_around_an_export_is_left_out_with_a_warning(place, indent):
    before, after = STATUS[place]
    for name, clean in SAMPLES.items():
        if name.endswith(".json"):
            source = load(before + json.dumps(json.loads(clean), indent=indent) + after)
            assert said(source) == said(load(clean)), name
            assert source.warnings[0].startswith("text around the JSON was left out"), name


def test_an_export_that_is_cut_off_behind_status_text_is_not_plain_text():
    with pytest.raises(InputError, match="it is cut off"):
        load(f"Exporting session: ses_1{DOCUMENT[:400]}")


@pytest.mark.parametrize(
    "text",
    [
        f"SAMPLE = {DOCUMENT}",
        'Users: {"role": "admin", "name": "Ada", "team": "compilers"} and so on',
        '10:00 sent {"messages": [{"role": "user", "content": "Hi"}]}\n' * 3,
        'Send {"messages": [{"role": "user", "content": "Hi"}]} ' + "and then wait for the reply. " * 9,
    ],
    ids=range(4),
)
def test_json_in_code_prose_or_a_programs_log_is_plain_text(text):
    source = load(text)
    assert (source.format, source.document.text, source.warnings) == ("text", text, ())


def test_reading_leaves_no_file_open(tmp_path, recwarn):
    (tmp_path / "file").write_text(LOG, "utf-8")
    load_source(str(tmp_path / "file"))
    gc.collect()
    assert not [warning for warning in recwarn if tmp_path.name in str(warning.message)]


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        load_source(str(tmp_path / "absent"), PROFILE)
    with pytest.raises(InputError, match="it is a folder"):
        load_source(str(tmp_path), PROFILE)
