import pytest

from gatelearn.speech.vowels import write_vowels
from tests.running import run


@pytest.fixture(scope="session")
def vowels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic") / "vowels"
    write_vowels(folder, speakers=4, utterances=3)
    return folder


@pytest.fixture(scope="session")
def segments(vowels):
    """A table of 120 rows, one a vowel."""
    run("features", vowels, "--unit", "segment", "-o", vowels.parent / "segments.csv")
    return vowels.parent / "segments.csv"
