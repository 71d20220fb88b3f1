import random

import pytest

from snapframes.errors import InputError
from snapframes.logs.encodings import as_utf8

TEXTS = [
    "Привет, мир. Сборка прошла успешно.\n",
    "Привет",
    "こんにちは",
    "ビルドは成功しました。次の作業を始めます。\n",
    "一度だけ実行してください。\n",
    "构建已经完成，所有测试都通过了。\n",
    "빌드가 성공했습니다. 다음 작업을 시작합니다.\n",
    "مرحبا بالعالم، نجح البناء\n",
    "नमस्ते दुनिया, काम पूरा हुआ\n",
    "สวัสดีชาวโลก\n",
    "“Quoted” 🙂 and plain\n",
]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "utf-8"])
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_any_script_is_read_without_a_mark(text, encoding):
    for whole in (text, text * 900):
        assert as_utf8(whole.encode(encoding), "file", []).decode() == whole


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["café A0 B0\nC0\n" * 50 + "\x01", "src/some/folder/résumé.txt\0" * 50], ids=range(2))
def test_text_in_bytes_is_not_taken_for_it(text, encoding):
    assert as_utf8(text.encode(encoding), "file", []).decode() == text


def test_binary_data_is_not_taken_for_it():
    for data in (*(random.Random(seed).randbytes(400) for seed in range(200)), b"ab\0cde\0" * 99):
        with pytest.raises(InputError):
            as_utf8(data, "file", [])
