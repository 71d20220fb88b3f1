import pytest

from snapframes.frames.noise import clean


@pytest.mark.parametrize(
    ("noisy", "expected"),
    [
        ("\x1b[2K\x1b[1G10% build\x1b[2K\x1b[1G100% build\n", "100% build\n"),
        ("10% a\x1b[G20% a\x1b[0G30% a\x1b[1000Ddone", "done"),
        ("get  10%\b\b\b\b 50%\b\b\b\b100%\n", "get 100%\n"),
        ("get 10%\b\b\b   \b\b\bdone", "get done"),
        ("row   9\b\b\b 10\b\b\b", "row  10"),
        ("lsxx\b \b\b \b -l", "ls -l"),
        ("go\na 1%\nb 2%\n\x1b[2A\x1b[2Ka 50%\n\x1b[2Kb 60%\n\x1b[2F\x1b[Ja ok\nb ok\nend", "go\na ok\nb ok\nend"),
        ("Build\n1%\n" + "\x1b[2K\x1b[1A" * 2 + "\x1b[2K\x1b[GBuild\n99%\n", "Build\n99%\n"),
        ("a 1%\nb 2%\n\x1b[2A\x1b[2K\ra 9%\r\x1b[2Bend\n", "b 2%\na 9%\nend\n"),
    ],
)
def test_only_the_last_state_is_left(noisy, expected):
    assert clean(noisy) == expected


@pytest.mark.parametrize(
    ("noisy", "expected"),
    [
        ("error: no disk\x1b[1Gretrying", "error: no disk\rretrying"),
        ("error\b\b\b\b\bfine.", "error\b\b\b\b\bfine."),
        ("n 100\b\b1", "n 100\b\b1"),
        ("error: no disk\n\n5%\n\x1b[3A\x1b[Jretrying\n\n9%\n", "error: no disk\n\nretrying\n9%\n"),
        ("covered 85%\n1%\n\x1b[A2%\n", "covered 85%\n2%\n"),
        ("covered 85%\n\x1b[A\x1b[40Cok\n", "covered 85%\nok\n"),
        ("covered 85%\n\x1b[99Aabove\n", "covered 85%\nabove\n"),
    ],
)
def test_other_text_stays(noisy, expected):
    assert clean(noisy) == expected
