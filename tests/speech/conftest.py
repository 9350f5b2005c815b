import pytest
import soundfile

from gatelearn.speech.vowels import write_vowels


@pytest.fixture(scope="module")
def voice(tmp_path_factory):
    """One synthetic recording of ten vowels: its samples at 48 kHz, and its labels in seconds."""
    folder = tmp_path_factory.mktemp("voice")
    write_vowels(folder, speakers=1, utterances=1, rate=48_000)
    lines = map(str.split, (folder / "f01/1.phn").read_text().splitlines())
    spans = [(int(start) / 48_000, int(end) / 48_000, label) for start, end, label in lines]
    return soundfile.read(folder / "f01/1.wav")[0], spans
