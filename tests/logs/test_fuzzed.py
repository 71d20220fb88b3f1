"""One case of each kind of failure that benchmarks/fuzz.py has found."""

import json

import pytest

import snapframes
from snapframes.errors import InputError
from tests.logs.loading import MODELS, SAMPLES, load


@pytest.mark.parametrize("name", [None, 7, {}])
@pytest.mark.parametrize("sample", ["atif.json", *(f"{format}.json" for format in MODELS)])
def test_a_tool_whose_name_is_not_text(sample, name):
    body = json.loads(SAMPLES[sample].decode().replace('"name": "bash"', f'"name": {json.dumps(name)}', 1))
    with pytest.raises(InputError, match="name"):
        load(body)
    if model := MODELS.get(sample.removesuffix(".json")):
        with pytest.raises(InputError, match="name"):
            snapframes.Compactor(model, 5000).compact(body)


def test_a_tool_whose_description_is_not_text():
    with pytest.raises(InputError, match="description"):
        load(SAMPLES["atif.json"].replace(b'"Runs a command."', b"[[]]"))


def test_an_image_whose_detail_is_not_text():
    body = json.loads(SAMPLES["openai-responses.json"].replace(b'"auto"', b'["high"]'))
    with pytest.raises(InputError, match=r"message 1 .*detail"):
        snapframes.count_tokens(body, MODELS["gemini"])
