import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris

from gatelearn import MODELS, ZISC, load
from tests.running import run

X, y = load_iris(return_X_y=True)


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in ("even", slice(0, None, 2)), ("odd", slice(1, None, 2)):
        table = np.c_[X[rows], 9 + y[rows]]
        np.savetxt(f"{name}.csv", table, "%g", ",", header="a,b,c,d,label", comments="")
    np.savetxt("bare.csv", X[1::2, ::-1], "%g", ",", header="d,c,b,a", comments="")


def test_the_commands_give_what_python_gives():
    model = ZISC(max_field=60).fit(X[::2], 9 + y[::2])
    options = "--on", "verilator", "--check"
    learnt = run("learn", "even.csv", "-o", "m.npz", "--set", "max_field=60", *options)
    assert (learnt["samples"], learnt["neurons"]) == (75, len(model.fields_))
    assert learnt["cycles"] > 75

    scored = run("classify", "m.npz", "odd.csv", *options)
    assert scored["labels"] == model.predict(X[1::2]).tolist()
    assert scored["accuracy"] == model.score(X[1::2], 9 + y[1::2])
    unscored = run("classify", "m.npz", "bare.csv", "-o", "answers.csv")
    assert (unscored["labels"], unscored["accuracy"], unscored["cycles"]) == (
        scored["labels"],
        None,
        None,
    )
    assert (
        np.loadtxt("answers.csv", int, delimiter=",", skiprows=1, usecols=0).tolist()
        == scored["labels"]
    )

    run("learn", "odd.csv", "--from", "m.npz", "-o", "m.npz")
    np.testing.assert_equal(load("m.npz").state_, model.partial_fit(X[1::2], 9 + y[1::2]).state_)


@pytest.mark.parametrize("name", [model.lower() for model in MODELS])
def test_every_model_learns_and_classifies(name):
    run("learn", "even.csv", "--model", name, "-o", "m.npz")
    assert run("classify", "m.npz", "odd.csv")["accuracy"] > 0.8


def test_a_label_that_is_text_may_join_numbers(tmp_path):
    (tmp_path / "late.csv").write_text("a,b,c,d,label\n7.5,2.1,1.1,2.4,09\n")
    run("learn", "even.csv", "-o", "m.npz")
    assert run("learn", "late.csv", "--from", "m.npz", "-o", "m.npz")["classes"] == 4
    assert run("classify", "m.npz", "late.csv")["labels"] == ["09"]
    assert run("classify", "m.npz", "even.csv")["accuracy"] > 0.8


@pytest.mark.parametrize("labels", [9.0 + y, (9 + y).astype(str), (9 + y).astype(np.uint8)])
def test_a_model_from_python_is_scored_whatever_its_labels_type(labels):
    model = ZISC().fit(X[::2], labels[::2])
    model.save("m.npz")
    assert run("classify", "m.npz", "odd.csv")["accuracy"] == model.score(X[1::2], labels[1::2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("learn even.csv -o even.csv", "is an input of this command"),
        ("learn even.csv -o nowhere/m.npz", "a folder that exists"),
        ("learn even.csv -o m.npz --model som", "choose from zisc"),
        ("learn even.csv -o m.npz --set colour=1", "zisc has no parameter colour; it has"),
        ("learn even.csv -o m.npz --set passes", "NAME=VALUE"),
        ("learn even.csv -o m.npz --check", "add --on verilator"),
        ("learn even.csv -o m.npz --model mlp --on verilator", "only in software"),
        ("learn bare.csv -o m.npz --from m.npz", "has no labels"),
        ("learn odd.csv -o m.npz --from m.npz --model ecf", "holds a zisc model"),
        ("learn odd.csv -o m.npz --from m.npz --set scale=shared", "fixed by the first fit"),
        ("classify even.csv m.npz", "not a model file"),
        ("classify m.npz odd.csv -o m.npz", "is an input of this command"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(tmp_path, arguments, message):
    run("learn", "even.csv", "-o", "m.npz")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=message):
        run(*arguments.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def program(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_the_program_says_one_line_and_fails():
    done = program("-m", "gatelearn", "classify", "absent.npz", "odd.csv")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "gatelearn: absent.npz: No such file or directory\n"


def test_help_imports_nothing_heavy():
    done = program("-X", "importtime", "-m", "gatelearn", "--help")
    assert "classify" in done.stdout
    assert not any(f" {name}\n" in done.stderr for name in ("numpy", "amaranth", "sklearn"))
