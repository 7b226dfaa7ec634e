import json
import shlex
import signal

import pytest
from tuning.tables import weights, write_table

import deltarule
from deltarule.cli.main import main
from deltarule.training.run import Run
from deltarule.tuning import tuner
from deltarule.tuning.folds import Folds

TUNE = shlex.split(
    "tune 'my rows.csv' --target level --trials 8 --folds 2 --members 2 --cycles 6 --rate 0.001"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    write_table(tmp_path / "my rows.csv")
    (tmp_path / "weights.dat").write_text("1 0.500000 \n2 0.500000 \n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def trained_by(command):
    assert main([*shlex.split(command)[1:], "--model", "again.dat"]) == 0
    return deltarule.load("again.dat")


def interrupt(monkeypatch, owner, name, when):
    """A real Ctrl-C, at each call whose arguments satisfy `when`."""
    real = getattr(owner, name)

    def pressed(*arguments):
        if when(*arguments):
            signal.raise_signal(signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(owner, name, pressed)


def test_the_printed_command_gives_the_same_model(capsys):
    assert main(TUNE) == 0
    out, err = capsys.readouterr()
    lines = out.splitlines()
    assert lines[1].split() == [
        "trial",
        "log-loss",
        "accuracy",
        "hidden",
        "batch",
        "decay",
        "dropout",
        "seconds",
    ]
    assert "defaults" in out and not err
    assert "--hidden" in lines[-1]
    saved, again = deltarule.load(), trained_by(lines[-1])
    assert weights(saved) == weights(again)
    assert (saved.features, saved.record.plan) == (again.features, again.record.plan)


def test_json(capsys):
    assert main([*TUNE, "--json", "--model", "best.dat"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["model"], facts["patterns"], len(facts["trials"])) == ("best.dat", 120, 8)
    assert facts["layers"][1:-1] == facts["trials"][0]["options"]["hidden"]


def test_ctrl_c_in_the_search_saves_the_best_so_far(capsys, monkeypatch):
    interrupt(monkeypatch, Folds, "trial", lambda _, number, *rest: number == 5)
    assert main(TUNE) == 130
    out, err = capsys.readouterr()
    assert "The best of 5 trials" in out and "saved in weights.dat" in err
    assert weights(deltarule.load()) == weights(trained_by(out.splitlines()[-1]))


def test_ctrl_c_before_any_trial_leaves_the_old_model(folder, monkeypatch):
    interrupt(monkeypatch, Run, "_advance", lambda _: True)
    assert main([*TUNE, "--threads", "1"]) == 130
    assert (folder / "weights.dat").read_text() == "1 0.500000 \n2 0.500000 \n"


def test_ctrl_c_before_the_last_training_still_gives_the_command(folder, capsys, monkeypatch):
    interrupt(monkeypatch, tuner, "_train_best", lambda *_: True)
    assert main(TUNE) == 130
    assert (folder / "weights.dat").read_text() == "1 0.500000 \n2 0.500000 \n"
    assert trained_by(capsys.readouterr().out.splitlines()[-1]).record.cycles == 6


def test_ctrl_c_in_the_last_training_can_be_resumed(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        train_best = tuner._train_best

        def cut_short(*arguments):
            interrupt(patch, Run, "_advance", lambda _: True)
            return train_best(*arguments)

        patch.setattr(tuner, "_train_best", cut_short)
        assert main([*TUNE, "--validation", "0.1"]) == 130
    out, err = capsys.readouterr()
    assert main(shlex.split(err.partition("To finish it: deltarule")[2])) == 0
    assert weights(deltarule.load()) == weights(trained_by(out.splitlines()[-1]))
