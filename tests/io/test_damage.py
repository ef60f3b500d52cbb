"""Damaged and lying files give ``InputError`` and nothing else."""

import contextlib
import io
import os
import re
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infogeo import InputError, Ising, TooLargeError, read_model, read_samples, write_model
from tests.exact.strategies import random_ising, random_machine, random_potts

EXAMPLES = int(os.environ.get("INFOGEO_FUZZ", "60"))
MODELS = [random_ising(0, 3), random_machine(0, 3), random_potts(0, 3), Ising({(0, 1): 1.0}, names="ab")]
TEXTS = [
    b"Title\n,a,b\nx,1,0\nz,0,1\nw,1,1\n",
    b"0110\n1010\n0011\n",
    b"# a b\n1 -1\n-1 1\n",
    b"yes;no\nno;no\n",
    b">a\nACD\n>b\nA-D\n",
    b"s1 ACDA\ns2 ACCA\n",
    b"1,2,3\n1,2,1\n2,2,1\n",
]
INSERTS = [
    b"",
    b"0",
    b"1",
    b"2",
    b"-1",
    b"1000000000000",
    b"9" * 5000,
    b"1e999",
    b"nan",
    b"-inf",
    b"1.5",
    b"\xff",
]
INSERTS += [b"\0", b'"', b"'", b",", b";", b"\n", b"#", b"# ", b" ", b"[", b"x", "²".encode(), b"sep=", b"NA"]
edits = st.lists(
    st.tuples(st.integers(0, 10**4), st.sampled_from([0, 1, 1, 2, 10**4]), st.sampled_from(INSERTS)),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damage")


def damaged(content, changes):
    pieces = re.findall(rb"[\w.]+|\W", content)
    for place, length, insert in changes:
        place %= len(pieces) + 1
        pieces[place : place + length] = [insert]
    return b"".join(pieces)


def npy_header(shape, descr="<f8"):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"shape": shape, "descr": descr, "fortran_order": False})
    return stream.getvalue()


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("fields.npy", content)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", [".uai", ".fg", ".csv", ".npz"])
@settings(max_examples=EXAMPLES)
@given(model=st.sampled_from(MODELS), changes=edits)
def test_damaged_models(folder, suffix, model, changes):
    write_model(model, path := folder / f"m{suffix}")
    path.write_bytes(damaged(path.read_bytes(), changes))
    with contextlib.suppress(InputError):
        assert not any(np.isnan(table).any() for _, table in read_model(path).factors())


@settings(max_examples=2 * EXAMPLES)
@given(
    st.sampled_from([b",a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0\n", b"0 1\n1 0\n", b"4 2\n1 2 1\n3 3 -1\n"]), edits
)
def test_damaged_matrices_and_lists(folder, content, changes):
    (path := folder / "m.txt").write_bytes(damaged(content, changes))
    with contextlib.suppress(InputError):
        assert not any(np.isnan(table).any() for _, table in read_model(path).factors())


@settings(max_examples=EXAMPLES)
@given(
    st.sampled_from(MODELS),
    st.integers(0, 20),
    st.sampled_from([np.negative, np.zeros_like, np.ravel, np.atleast_2d, np.flip, lambda x: x[1:]])
    | st.sampled_from([10**12, np.nan, "x", [], [2**63], 1j]).map(lambda value: lambda _: value)
    | st.sampled_from([2**62, np.inf, -1]).map(lambda value: lambda x: np.full(x.shape, value)),
)
def test_archives_with_a_wrong_array(folder, model, place, change):
    write_model(model, path := folder / "m.npz")
    with np.load(path) as archive:
        arrays = dict(archive)
    name = list(arrays)[place % len(arrays)]
    try:
        arrays[name] = change(arrays[name])
    except (TypeError, IndexError):
        del arrays[name]
    np.savez(path, **arrays)
    with contextlib.suppress(InputError):
        assert read_model(path).size in (model.size, 0)


@settings(max_examples=4 * EXAMPLES)
@given(
    st.sampled_from([*TEXTS, npy_header((2, 2), "|u1") + b"\0\1\1\0"]),
    edits,
    st.booleans(),
    st.sampled_from([None, "potts"]),
    st.sampled_from([None, True, False]),
)
def test_damaged_samples(folder, content, changes, transpose, site, header):
    (path := folder / ("s.csv" if content in TEXTS else "s.npy")).write_bytes(damaged(content, changes))
    with contextlib.suppress(InputError):
        samples = read_samples(path, transpose=transpose, site=site, header=header)
        assert len(samples) and (site or set(samples.values.flat) <= {-1, 1})


@pytest.mark.parametrize("suffix", [".uai", ".fg", ".npz"])
def test_every_truncation_before_the_last_number_is_refused(tmp_path, suffix):
    write_model(random_ising(0, 2, density=1), path := tmp_path / f"m{suffix}")
    content = path.read_bytes()
    for length in range(0, len(content) - 20, 7):
        path.write_bytes(content[:length])
        with pytest.raises(InputError):
            read_model(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.uai", b"MARKOV 1000000000000 2 2"),
        ("m.uai", b"MARKOV 1 1000000000000 0"),
        ("m.uai", b"MARKOV 1 2 1000000000000 1 0"),
        ("m.uai", b"MARKOV 2 1000000 1000000 1 2 0 1 1000000000000 1 1"),
        ("m.fg", b"1000000000000 1 0 2 0"),
        ("m.fg", b"1 2 0 1 1000000 1000000 1 0 1"),
        ("m.fg", b"1 1 0 2 1000000000000 0 1"),
        ("m.csv", b"source,target,source_state,target_state,weight\na,b,1000000,1000000,1"),
        ("m.npz", zipped(npy_header((10**12,)))),
        ("s.npz", zipped(npy_header((10**4, 10**4)))),
        ("s.npy", npy_header((10**6, 10**6), "|u1")),
        ("s.npy", npy_header((0, 10**12))),
        ("s.npy", npy_header((10**6, 10**6), "<U0")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lying_header_is_refused_without_allocating(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            (read_model if name.startswith("m") else read_samples)(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([[MakesFolder(tmp_path / "unpickled")]])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", infogeo_version=1, fields=objects)
    for read, name in ((read_samples, "a.npy"), (read_samples, "a.npz"), (read_model, "a.npz")):
        with pytest.raises(InputError, match="pickled"):
            read(tmp_path / name)
    assert not (tmp_path / "unpickled").exists()


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "m.npz", infogeo_version=2)
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        read_model(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("name", "line"), [("s.csv", "0,1\n"), ("s.txt", "01" * 6), ("m.csv", "0,1,1\n"), ("m.uai", "1 1\n")]
)
def test_a_text_is_refused_before_it_fills_the_memory(tmp_path, monkeypatch, name, line):
    monkeypatch.setattr("infogeo.memory.available", lambda: 32e6)
    (tmp_path / name).write_text(f"{line.strip()}\n" * 400_000)
    with pytest.raises(TooLargeError, match=r"needs about .* of memory"):
        (read_model if name.startswith("m") else read_samples)(tmp_path / name)
