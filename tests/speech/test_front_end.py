import numpy as np
import pytest
import soundfile
from scipy.fft import dct
from scipy.signal import resample_poly

from gatelearn.speech.audio import read_audio
from gatelearn.speech.front_end import FrontEnd
from gatelearn.speech.labels import Span

SEGMENTS = FrontEnd(unit="segment", rate=8_000)


def segment_vectors(path, spans):
    return SEGMENTS.vectors(read_audio(path, SEGMENTS.rate), spans).features


@pytest.fixture(scope="module")
def clean(voice, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "clean.wav"
    soundfile.write(path, voice[0], 48_000, "FLOAT")
    return segment_vectors(path, voice[1])


def test_frames_are_the_papers_windows_and_textbook_cepstra():
    samples = np.random.default_rng(0).normal(0, 1000, 22_050).astype(np.float32)
    frames = FrontEnd(rate=22_050).frames(samples)
    assert frames.shape == (1 + (22_050 - 512) // 256, 26)

    window = samples[3 * 256 :][:512].astype(float)
    window -= window.mean()
    emphasised = window - 0.97 * np.r_[window[0], window[:-1]]
    power = np.abs(np.fft.rfft(emphasised * np.hamming(512))) ** 2
    mels = np.log1p(np.fft.rfftfreq(512, 1 / 22_050) / 700)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(0.9 * 11_025 / 700), 42)
    bands = [np.interp(mels, edges[i : i + 3], [0, 1, 0]) @ power for i in range(40)]
    expected = [*dct(np.log(bands), norm="ortho")[1:26], np.log(window @ window)]
    np.testing.assert_allclose(frames[3], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_16", 8_000, [1]),
        ("a.wav", "PCM_24", 44_100, [1, 1]),
        ("dead-channel.wav", "PCM_32", 16_000, [0, 1]),
        ("opposed-channels.wav", "DOUBLE", 11_025, [1, -1]),
        ("a.flac", "PCM_16", 22_050, [1]),
        ("a.aiff", "PCM_16", 96_000, [1]),
        ("a.nist", "PCM_16", 16_000, [1]),
    ],
)
def test_rate_width_and_channels_do_not_matter(
    voice, clean, tmp_path, name, subtype, rate, channels
):
    samples = resample_poly(voice[0], rate, 48_000, window=("kaiser", 3))
    soundfile.write(tmp_path / name, np.outer(samples, channels), rate, subtype)
    # Two of these vowels lie several units apart.
    assert np.abs(segment_vectors(tmp_path / name, voice[1]) - clean).max() < 0.3


def test_a_frame_belongs_to_the_span_that_holds_its_middle():
    spans = [Span(0, 0.1, "a"), Span(0.1, 0.1001, "blink"), Span(0.2, 0.3, "b")]
    vectors = FrontEnd(rate=22_050).vectors(np.ones(22_050, np.float32), spans)
    middles = np.rint((vectors.start + vectors.end) / 2 * 22_050 / 256)
    assert middles.tolist() == [*range(1, 9), 9, *range(18, 26)]
    assert vectors.span.tolist() == [0] * 8 + [1] + [2] * 8


@pytest.mark.parametrize(("unit", "length"), [("frame", 26), ("segment", 17), ("recording", 85)])
@pytest.mark.parametrize("samples", [np.zeros(300), np.arange(40)], ids=["silent", "short"])
def test_silence_and_short_clips_give_one_modest_vector(unit, length, samples):
    spans = [Span(0, len(samples) / 16_000, "a")]
    features = FrontEnd(unit=unit, rate=16_000).vectors(samples.astype(np.float32), spans).features
    assert features.shape == (1, length)
    assert np.abs(features).max() < 30


def test_a_words_vector_ignores_its_level_and_the_silence_around_it(voice):
    words = FrontEnd(unit="recording", rate=48_000)
    word = (voice[0][:20_000] * 32768).astype(np.float32)
    padded = np.pad(word / 4, 20 * words.hop)
    one, other = (
        words.vectors(x, [Span(0, 9, "")]).features for x in (np.pad(word, 2 * words.hop), padded)
    )
    np.testing.assert_allclose(one, other, atol=0.01)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([], 16_000, "holds no samples"),
        ([0, np.nan], 16_000, "not numbers"),
        ([0, 0], 8_000, "8,000 Hz and lacks the upper band.*--rate 8000"),
    ],
)
def test_unusable_audio_is_named_with_its_cause(tmp_path, samples, rate, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples, float), rate, "FLOAT")
    with pytest.raises(ValueError, match=f"a.wav.*{cause}"):
        read_audio(tmp_path / "a.wav", 16_000)


def test_a_file_that_is_not_audio_is_named(tmp_path):
    (tmp_path / "a.wav").write_text("<html>not found</html>")
    with pytest.raises(ValueError, match=r"a\.wav cannot be read as audio"):
        read_audio(tmp_path / "a.wav", 16_000)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_lossy_files_keep_their_length_and_their_vowels(voice, clean, tmp_path, name):
    soundfile.write(tmp_path / name, voice[0], 48_000)
    assert len(read_audio(tmp_path / name, 48_000)) == len(voice[0])
    distances = np.abs(segment_vectors(tmp_path / name, voice[1])[:, None] - clean).sum(axis=2)
    assert distances.argmin(axis=1).tolist() == list(range(10))
