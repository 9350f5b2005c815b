"""The sounds are synthetic vowels, so these check files and times, not the aligner's ear."""

import pytest

from gatelearn.speech.align import find_transcripts
from gatelearn.speech.labels import read_labels
from gatelearn.speech.vowels import FORMANTS, write_vowels
from tests.running import run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a/u-1.txt", "\N{ZERO WIDTH NO-BREAK SPACE}Don\N{RIGHT SINGLE QUOTATION MARK}t go!\r\n"),
        ("a/u-1.TXT", "0 54682 Don't go."),
        ("etc/train.transcription", "<s> NO </s> (u-2)\n<s> DON'T GO </s> (u-1)\n"),
        ("a/u.trans.txt", "u-1 DON'T GO\nu-2 NO\n"),
    ],
)
def test_transcripts_are_found_in_each_form(tmp_path, name, text):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(text, "utf-8")
    recording = tmp_path / "a/u-1.wav"
    assert find_transcripts(tmp_path, [recording]) == {recording: ["don't", "go"]}


def test_align_writes_phones_keeps_old_labels_and_names_failures(tmp_path):
    write_vowels(tmp_path, speakers=1, utterances=3, rate=32_000)
    home = tmp_path / "f01"
    truth, kept = read_labels(home / "1.phn", 32_000), (home / "3.phn").read_text()
    (tmp_path / "own.dic").write_text("".join(f"{v.upper()} {v.upper()}\n" for v in FORMANTS))
    for name, words in ("1", " ".join(span.label for span in truth)), ("2", "iy zzz"):
        (home / f"{name}.phn").unlink()
        (home / f"{name}.txt").write_text(words)

    result = run("align", tmp_path, "--jobs", 1, exit_code=1)
    assert (result["aligned"], result["kept"], result["labels"]) == (1, 1, "model-labelled")
    assert "'zzz' is not in the dictionary" in result["failed"][str(home / "2.wav")]
    assert (home / "3.phn").read_text() == kept
    spans = read_labels(home / "1.phn", 32_000)
    assert [span.label for span in spans if span.label != "sil"] == [span.label for span in truth]
    assert spans[-1].end == pytest.approx(truth[-1].end + 0.06, abs=0.04)
