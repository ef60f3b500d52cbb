"""A command replaces nothing but its own earlier output, and stops cleanly."""

import os
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from infogeo.io.files import replacing

DATA = "a,b\n0,0\n0,1\n1,0\n1,1\n1,1\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and signals")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data.csv").write_text(DATA)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_other_files_are_never_replaced(cli, folder):
    (folder / "day2.csv").write_text(DATA)
    (folder / "edges.csv").write_text("source,target,weight\na,b,1\n")
    (folder / "notes.uai").write_text("mine")
    np.savez("spikes.npz", np.eye(3))
    np.savez("mine.npz", J=np.zeros((2, 2)))
    for name in ("mine.png", "mine.pdf", "mine.svg"):
        Figure(figsize=(1, 1)).savefig(name)
    before = contents(folder)
    for name in before:
        outcome = cli("fit", "data.csv", "--plot" if name[-3:] in ("png", "pdf", "svg") else "-o", name)
        assert (outcome.status, outcome.out) == (2, "")
        assert "Choose another name" in outcome.err
    assert contents(folder) == before


@posix
def test_an_input_is_kept_under_any_spelling(cli, folder):
    assert cli("fit", "data.csv", "-o", "graph.csv").status == 0
    os.symlink("graph.csv", "soft.csv")
    os.link("graph.csv", "hard.csv")
    for name in ("graph.csv", "~/graph.csv", f"../{folder.name}/graph.csv", "soft.csv", "hard.csv"):
        for edges, output in ((name, "graph.csv"), ("graph.csv", name)):
            assert "is an input" in cli("fit", "data.csv", "--edges", edges, "-o", output).err
    os.mkfifo("pipe.csv")
    assert "not a file" in cli("fit", "data.csv", "-o", "pipe.csv").err


@pytest.mark.parametrize("name", ["m.csv", "m.npz", "m.uai", "m.fg", "J.png", "J.pdf", "J.svg"])
def test_a_command_replaces_its_own_output(cli, folder, name):
    for _ in range(2):
        assert cli("fit", "data.csv", "-o" if name[0] == "m" else "--plot", f"~/{name}").status == 0
    assert set(contents(folder)) == {"data.csv", name}


@pytest.mark.parametrize("command", ["fit data.csv --plot J.png", "explore --no-open"])
def test_a_failed_write_leaves_the_old_file_whole(cli, folder, monkeypatch, command):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    assert cli(*command.split()).status == 0
    before = contents(folder)
    (folder / "data.csv").write_text(DATA + "0,0\n")
    monkeypatch.setattr(os, "fsync", fail)
    assert "No space" in cli(*command.split()).err
    assert contents(folder) == before | {"data.csv": (folder / "data.csv").read_bytes()}


@pytest.mark.parametrize("wrapped", [False, True])
def test_ctrl_c_gives_no_traceback_and_leaves_no_file(cli, folder, monkeypatch, wrapped):
    def interrupted(model, path):
        with replacing(path) as stream:
            stream.write(b"half")
            if wrapped:
                raise SystemError("A compiled loop returned with an error set") from KeyboardInterrupt()
            raise KeyboardInterrupt

    monkeypatch.setattr("infogeo.io.models.write_model", interrupted)
    outcome = cli("fit", "data.csv", "-o", "m.csv")
    assert (outcome.status, outcome.err.split()[-1]) == (130, "Interrupted.")
    assert set(contents(folder)) == {"data.csv"}


@posix
@pytest.mark.parametrize(("options", "status"), [("--help", 0), ("pair.txt --method exact --no-strict", 1)])
def test_a_closed_pipe_changes_no_status(folder, options, status):
    (folder / "pair.txt").write_text("11\n01\n00\n")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "infogeo", "fit", *options.split()]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, "pipe" in done.stderr) == (status, False)
