import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infogeo import BoltzmannMachine, InputError, Ising, Potts, read_model, solve, write_model
from infogeo.io import models as formats
from tests.exact.strategies import models, random_ising, random_potts

each_format = pytest.mark.parametrize("suffix", [".uai", ".fg", ".npz", ".csv"])
AWKWARD = [
    "=1+1",
    "-a",
    "@x",
    "",
    " b ",
    "NA",
    "1",
    "1.0",
    "'q'",
    'a,"b";',
    "x\ny\r",
    "# c",
    "é持",
    "\\n",
    "\0",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def read(tmp_path):
    def from_text(text, suffix, **options):
        (path := tmp_path / f"model{suffix}").write_bytes(text.encode())
        return read_model(path, **options)

    return from_text


def round_trip(model, path):
    write_model(model, path)
    return read_model(path)


def assert_same(ours, theirs, tolerance=0.0):
    assert (type(ours), ours.given_names) == (type(theirs), theirs.given_names)
    assert ours.offset == pytest.approx(theirs.offset, rel=tolerance, abs=tolerance)
    tables = dict(theirs.factors())
    assert dict(ours.factors()).keys() == tables.keys()
    for scope, table in ours.factors():
        assert_allclose(table, tables[scope], rtol=tolerance, atol=tolerance)


@each_format
@given(model=models(scales=(1e-3, 1.0, 5000.0)))
def test_a_round_trip_loses_nothing(folder, suffix, model):
    assert_same(round_trip(model, folder / f"m{suffix}"), model, 1e-11 if suffix in (".uai", ".fg") else 0)


@each_format
@given(names=st.lists(st.text(max_size=4) | st.sampled_from(AWKWARD), min_size=3, max_size=3, unique=True))
def test_any_names_survive(folder, suffix, names):
    assert round_trip(Ising({(0, 2): 1.0}, names=names), folder / f"m{suffix}").names == tuple(names)


@each_format
def test_awkward_names_and_an_offset_survive(tmp_path, suffix):
    model = round_trip(Ising({(0, 1): 1.0}, offset=3, names=AWKWARD), tmp_path / f"m{suffix}")
    assert model.names == tuple(AWKWARD)
    assert solve(model).log_z - (model.size - 2) * np.log(2) == pytest.approx(4.820075192, abs=1e-9)


def test_no_cell_of_a_csv_file_is_a_formula(tmp_path):
    import pandas

    write_model(Ising({(0, 1): 1.0}, names=AWKWARD), tmp_path / "m.csv")
    cells = pandas.read_csv(tmp_path / "m.csv")["source"]
    assert len(cells) == len(AWKWARD) + 1
    assert not cells.str.contains(r"^\s*[-=+@]").any()


@each_format
@pytest.mark.parametrize("size", [800.0, -6e4, 1e9, 1e100])
def test_huge_parameters_survive(tmp_path, suffix, size):
    model = Ising({(0, 1): size}, [size, 0.0], offset=-size)
    assert_same(round_trip(model, tmp_path / f"m{suffix}"), model, 1e-14)


def test_large_couplings_are_written_as_weights_that_other_programs_can_read(tmp_path):
    write_model(Ising({(0, 1): 5000.0}), tmp_path / "m.uai")
    assert np.isfinite([float(word) for word in (tmp_path / "m.uai").read_text().split()[1:]]).all()


@each_format
def test_a_model_without_variables_keeps_its_offset(tmp_path, suffix):
    assert round_trip(Ising({}, offset=2.0), tmp_path / f"m{suffix}").offset == pytest.approx(2, abs=1e-15)


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
def test_an_edge_list_survives_pandas_and_an_archive_stays_dense(tmp_path, suffix):
    import pandas

    model, path = random_potts(0, 4) if suffix == ".csv" else random_ising(0, 4), tmp_path / f"m{suffix}"
    write_model(model, path)
    if suffix == ".csv":
        pandas.read_csv(path).to_csv(path)
    else:
        assert not read_model(path).is_sparse
    assert_same(read_model(path), model, 1e-15)


def test_table_order(read):
    uai = solve(read("MARKOV 2 2 3 1 2 1 0 6 1 2 3 4 5 6e0", ".uai"))
    fg = solve(read("1\n\n2\n1 0\n3 2\n6\n0 1\n1 2\n2 3\n3 4\n4 5\n5 6e0\n", ".fg"))
    assert_allclose(np.exp([uai.log_z, fg.log_z]), 21)
    assert_allclose([uai.marginals[0][0], fg.marginals[0][0]], [3 / 7, 2 / 7])


def test_the_simplest_class_is_chosen(read):
    model = read(f"MARKOV 2 2 2 1 2 0 1 4 1 1 1 {np.e}", ".uai")
    assert_same(model, Ising({(0, 1): 0.25}, [0.25, 0.25], 0.25), 1e-15)
    assert type(read("MARKOV 2 2 2 1 2 0 1 4 1 1 1 0", ".uai")) is Potts
    assert type(read("MARKOV 3 2 2 2 1 3 0 1 2 8 1 1 1 1 1 1 1 2", ".uai")) is BoltzmannMachine
    assert type(read("MARKOV 3 2 2 2 1 3 0 1 2 8 1 3 5 15 7 21 70 210", ".uai")) is Ising
    assert type(read("MARKOV 3 2 1 2 1 3 0 1 2 4 1 2 3 4", ".uai")) is Potts


def test_repeated_and_constant_factors_multiply(read):
    for states, entries in ((2, "4 1 2 3 4"), (3, "9 1 2 0 3 4 0 0 0 0")):
        model = read(f"MARKOV 2 {states} {states} 3 2 0 1 2 1 0 0 {entries} {entries} 1 10", ".uai")
        assert np.exp(solve(model).log_z) == pytest.approx(10 * (1 + 6 + 6 + 16))


def test_weights_beyond_the_range_of_floats(read):
    assert read("MARKOV 1 2 1 1 0 2 1e-400 1e400", ".uai").fields[0] == pytest.approx(400 * np.log(10))


BAYES = "BAYES 3 2 2 3 3 1 0 2 0 1 3 0 1 2  2 .4 .6  4 .1 .9 .8 .2  12 1 0 0 .5 .5 0 .2 .3 .5 0 .9 .1"


@pytest.mark.parametrize("evidence", ["1 2 1", "1\n1 2 1\n"])
def test_evidence_turns_a_bayesian_network_into_a_likelihood(read, tmp_path, evidence):
    (tmp_path / "e").write_text(evidence)
    solution = solve(read(BAYES, ".uai", evidence=tmp_path / "e"))
    assert solution.model.names == ("0", "1")
    assert np.exp(solution.log_z) == pytest.approx(0.4 * 0.9 * 0.5 + 0.6 * 0.8 * 0.3 + 0.6 * 0.2 * 0.9)


@pytest.mark.parametrize("evidence", ["1 3 0", "1 2 3", "2 0 0 0 1", "2 0 0", "3 0 0 1 0 2 1", "1 0 0 1 1"])
def test_impossible_evidence_is_refused(read, tmp_path, evidence):
    (tmp_path / "e").write_text(evidence)
    with pytest.raises(InputError):
        read(BAYES, ".uai", evidence=tmp_path / "e")


def test_written_evidence_conditions_the_model(tmp_path):
    model = Ising(random_ising(0, 4).couplings, [1, 2, 3, 4], names="abcd")
    write_model(model, tmp_path / "m.uai", evidence={"b": -1, 3: 1})
    ours = read_model(tmp_path / "m.uai", evidence=tmp_path / "m.uai.evid")
    assert_same(ours, model.condition({"b": -1, 3: 1}), 1e-14)


def test_published_files(data):
    with pytest.raises(InputError, match=r"CSP_12\.uai: The factor on the 3 variables .*pairwise"):
        read_model(data / "models" / "CSP_12.uai")
    assert read_model(data / "models" / "hoi1.fg").names == ("0", "1", "2", "4", "6", "7")


@pytest.mark.parametrize(
    "text",
    [
        "a,b,0.5\nb,c,-1.25\n",
        "a b 0.5\nb\tc  -1.25",
        "\ufeffFrom;To;Coupling\r\na;b;0,5\r\n\r\nb;c;−1,25\r\n;;\r\n",
        'My network\n\n"","i","j","J"\n"1","a","b",0.5\n"2","b","c",-1.25\n',
        "weight,target,source,\n0.5,b,a,\n0.5,a,b,\n# both directions\n-1.25,c,b,\n",
        "Source,Target,Type,Id,Weight\na,b,Undirected,0,0.5\nb,c,Undirected,1,-1.25\n",
    ],
)
def test_edge_lists_as_people_write_them(read, text):
    assert_same(read(text, ".CSV"), Ising({(0, 1): 0.5, (1, 2): -1.25}, names="abc"))


def test_names_that_look_alike_are_one_variable(read):
    assert read("é 1,b,1\ne\u0301\u00a01,c,1", ".csv").names == ("é 1", "b", "c")


def test_numbered_variables_are_sorted_and_gaps_make_names(read):
    assert_same(read("2,1,0.5\n0,,1", ".csv"), Ising({(1, 2): 0.5}, [1, 0, 0]))
    assert read("10,9,0.5\n1000000000000,9,1", ".csv").names == ("9", "10", "1000000000000")


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".csv", "a,b,1\nb,a,2", "Lines 1 and 2"),
        (".csv", "a,a,1", "to itself"),
        (".csv", "ann,bob,1\nBob,cy,1", "Line 2: 'Bob' may be another spelling of 'bob'"),
        (".csv", "a,b,1\nTotal,,1", "looks like a total"),
        (".csv", "a,b,x\nb,c,1", "Line 1: the weight 'x'"),
        (".csv", "a,b,1\nb,c", "Line 2 has 2 cells"),
        (".csv", "a,NA,1", "'NA' does not look like a variable"),
        (".csv", "0,.5,.2\n.5,0,.1\n.2,.1,0", "does not look like a variable"),
        (".csv", "i,j,h,weight\n0,1,2,3", "not understood"),
        (".csv", "source,target,weight", "no couplings"),
        (".uai", "MARKOV 1 2 1 1 0\n2 0,5 1", "Line 2.*decimal point"),
        (".uai", "MARKOV 1 2 1 1 0 2 -0.5 1", "not their logarithms"),
        (".uai", "MARKOV 1 2 1 1 0 2 nan 1", "not a finite number"),
        (".uai", "MARKOV 1 2 1 1 0 2 1", "truncated"),
        (".uai", "MARKOV 1 2 1 1 0 2 1 1 1", "more follows"),
        (".uai", "MARKOV 1 2 1 1 0 2 0 0", "at least one state"),
        (".uai", "MARKOV 1 2 1 1 1 2 1 1", "from 0 to 0"),
        (".uai", "MARKOV 3 2 2 2 1 3 0 1 2 8 1 1 1 1 1 1 1 0", "a weight of zero"),
        (".uai", "Title\nMARKOV 0 0", "starts with MARKOV"),
        (".fg", "2 1 0 2 1 0 1 1 0 3 1 0 1", "3 states here, but 2 earlier"),
        (".fg", "1 1 0 2 2 0 1 0 1", "listed twice"),
        (".fg", " \n", "empty"),
        (".json", "{}", "must end in"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, suffix, text, cause):
    with pytest.raises(InputError, match=rf"model\{suffix}: .*{cause}"):
        read(text, suffix)


def test_bad_paths_are_input_errors(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_model(tmp_path / "absent.uai")
    with pytest.raises(InputError, match="No such file"):
        write_model(Ising({}), tmp_path / "absent" / "m.uai")
    with pytest.raises(InputError, match="a model and then a path"):
        write_model(tmp_path / "m.uai", Ising({}))


def test_a_failed_write_leaves_the_old_files_whole(tmp_path, monkeypatch):
    def fail(model, stream):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    write_model(Ising({(0, 1): 1.0}), tmp_path / "m.uai", evidence={0: 1})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setitem(formats.WRITERS, ".uai", fail)
    with pytest.raises(InputError, match="No space"):
        write_model(Ising({(0, 1): 2.0}), tmp_path / "m.uai", evidence={1: 1})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_overwriting_keeps_links_and_permissions(tmp_path):
    (target := tmp_path / "target.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(target)
    write_model(Ising({(0, 1): 1.0}), link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, read_model(target).size) == (True, 0o600, 2)


@pytest.mark.parametrize(
    ("arrays", "model"),
    [
        ({"kind": "Ising", "couplings": [[0, 0.5], [0.5, 0]]}, Ising({(0, 1): 0.5}, [1, 2], 3, "ab")),
        ({"kind": "Ising", "pairs": [[0, 1]], "weights": [0.5]}, Ising({(0, 1): 0.5}, [1, 2], 3, "ab")),
        (
            {"kind": "BoltzmannMachine", "bodies": [2], "spins": [0, 1], "weights": [0.5]},
            BoltzmannMachine({(0, 1): 0.5}, [1, 2], 3, "ab"),
        ),
        (
            {
                "kind": "Potts",
                "states": [1, 2],
                "fields": [1.0, 2, 0],
                "pairs": [[0, 1]],
                "weights": [0.5, 4],
            },
            Potts({(0, 1): [[0.5, 4]]}, [[1], [2, 0]], 3, "ab"),
        ),
    ],
)
def test_archives_of_version_1_keep_opening(tmp_path, arrays, model):
    common = {"infogeo_version": 1, "offset": 3.0, "fields": [1.0, 2.0], "names": '["a", "b"]'}
    np.savez(tmp_path / "m.npz", **(common | arrays))
    opened = read_model(tmp_path / "m.npz")
    assert (type(opened), opened.names) == (type(model), ("a", "b"))
    assert_same(opened, model)
