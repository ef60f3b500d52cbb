import pickle
from collections import UserDict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from infogeo import Exact, InputError, TooLargeError, as_samples, fit

BITS = np.array([[1, 0, 1], [0, 0, 1], [1, 1, 0], [0, 1, 1]])
SPINS = 2 * BITS - 1


def frame(**changes):
    return pd.DataFrame(BITS, columns=["a", "b", "c"]).assign(**changes)


@given(
    arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 4))),
    st.sampled_from(
        [(0, 1), (-1, 1), (-1.0, 1.0), ("no", "YES"), (" False", "true"), ("−1", "+1"), ("0,0", "1,0")]
    ),
    st.sampled_from([np.asarray, np.ndarray.tolist, pd.DataFrame, np.asfortranarray]),
)
def test_every_coding_and_container_gives_the_same_spins(bits, coding, container):
    samples = as_samples(container(np.where(bits, coding[1], coding[0])))
    assert np.array_equal(samples, np.where(bits, 1, -1))


@pytest.mark.parametrize("kind", [bool, np.int8, np.uint8, np.uint64, np.float16, np.float32, object, "S1"])
def test_any_type_is_read_and_left_unchanged(kind):
    data = BITS.astype(kind)
    assert np.array_equal(as_samples(data), SPINS)
    assert np.array_equal(data, BITS.astype(kind))


def test_samples_do_not_overflow_as_an_array():
    spins = np.asarray(as_samples(np.ones((200, 2), np.int8)))
    assert (spins.T @ spins == 200).all()


def test_sparse_arrays_and_words_beside_signed_numbers():
    assert np.array_equal(as_samples(csr_array(BITS)), SPINS)
    assert np.array_equal(
        as_samples({"a": ["yes", "no"], "b": [-1, 1], "c": [False, True]}), [[1, -1, -1], [-1, 1, 1]]
    )


@pytest.mark.parametrize("data", [[[-1, 1], [0, 1]], [[-1, 1], [1, 0]], [["-1", "1"], ["1", "0"]]])
def test_mixed_codings_are_refused(data):
    with pytest.raises(InputError, match="mixes two codings"):
        as_samples(data)


@pytest.mark.parametrize("values", [[3, 1, 0, 1], ["x", "y", "z", "w"], [0.5, 1, 0, 1], [np.inf, 1, 0, 1]])
def test_a_stray_column_is_named_with_its_remedy(values):
    with pytest.raises(InputError, match=r"'age' holds .* sample 1.*exclude=\['age'\]"):
        as_samples(frame(age=values))
    assert as_samples(frame(age=values), exclude="age").names == ("a", "b", "c")


@pytest.mark.parametrize(
    "column",
    [
        [0, np.nan, 1, 1],
        [0, None, 1, 1],
        ["no", "NA", "yes", "yes"],
        pd.array([False, None, True, True], "boolean"),
    ],
)
def test_missing_values_are_named_and_dropped_only_on_request(column):
    with pytest.raises(InputError, match=r"missing in 'b' \(1\), first in sample 2.*missing='drop'"):
        as_samples(frame(b=column))
    samples = as_samples(frame(b=column), missing="drop", weights=[1, 2, 3, 4])
    assert np.array_equal(samples, SPINS[[0, 2, 3]])
    assert samples.count == 8
    assert "1 of 4 samples" in samples.notes[0]


def test_a_mask_marks_missing_values():
    assert np.array_equal(as_samples(np.ma.masked_array(BITS, np.eye(4, 3, -3)), missing="drop"), SPINS[:3])


def test_columns_are_chosen_by_name_or_index_and_keep_their_names():
    samples = as_samples(frame(), columns=["c", 0])
    assert samples.names == ("c", "a")
    assert np.array_equal(samples, SPINS[:, [2, 0]])
    assert as_samples(BITS, exclude=[1]).names == ("0", "2")
    assert as_samples(samples, exclude=["c"]).names == ("a",)


def test_variables_as_rows_and_row_names():
    assert as_samples(frame().T, transpose=True).names == ("a", "b", "c")
    assert np.array_equal(as_samples(BITS.T, transpose=True), SPINS)
    named = as_samples({"Unnamed: 0": [0, 1, 2, 3]} | frame().to_dict("list"))
    assert (named.names, len(named.notes)) == (("a", "b", "c"), 1)


def test_weights_may_be_a_column():
    samples = pickle.loads(pickle.dumps(as_samples(frame(n=[5, 0, 1, 2]), weights="n")))
    assert (samples.names, samples.count) == (("a", "b", "c"), 8)


def test_potts_states_are_the_values_that_remain():
    data = {"size": [10, 2, 2, 7], "colour": ["red", "blue", "red", None]}
    samples = as_samples(data, site="potts", missing="drop")
    assert samples.levels == ((2, 10), ("blue", "red"))
    assert np.array_equal(samples, [[1, 1], [0, 0], [0, 1]])


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([1, 0, 1], {}, "shape"),
        ([[1, 0], [1]], {}, "differ in length"),
        ({"a": [1, 0], "b": [1]}, {}, "differ in length"),
        (np.zeros((0, 3)), {}, "empty"),
        (BITS * 1j, {}, "complex"),
        ("data.csv", {}, "read_samples"),
        (None, {}, "table"),
        (pd.DataFrame(BITS, columns=list("aab")), {}, "several"),
        (BITS, {"columns": ["x"]}, "no column 'x'"),
        (BITS, {"exclude": [0, 1, 2]}, "No column is left"),
        (BITS, {"names": ["a"]}, "1 names for 3"),
        (BITS, {"weights": [1, 2]}, "shape"),
        (BITS, {"weights": [1, 1, 1, -1]}, "negative"),
        (BITS, {"missing": "zero"}, "missing must be"),
        ([[None, 1], [1, None]], {"missing": "drop"}, "Every sample"),
        (np.arange(400).reshape(200, 2), {"site": "potts"}, "200 different values"),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(InputError, match=cause):
        as_samples(data, **options)


@pytest.mark.parametrize(
    "data",
    [
        frame().to_records(index=False),
        frame().to_records(),
        frame().to_dict(),
        frame().to_dict("records"),
        {"a": frame().a, "b": frame().b[::-1], "c": frame().c.sort_values()},
        [UserDict(row.sample(frac=1, random_state=k) if k else row) for k, row in frame().iterrows()],
    ],
)
def test_records_and_labelled_columns(data):
    samples = as_samples(data)
    assert samples.names == ("a", "b", "c")
    assert np.array_equal(samples, SPINS)


def test_names_reorder_a_frame_and_weights_follow_its_rows():
    assert np.array_equal(as_samples(frame(), names="cab"), SPINS[:, [2, 0, 1]])
    assert np.array_equal(as_samples(frame(), names="xyz"), SPINS)
    weights = pd.Series([1, 2, 3, 4])
    assert as_samples(frame()[::-1], weights=weights).weights.tolist() == [4, 3, 2, 1]
    assert as_samples(BITS, weights={3: 4, 2: 3, 1: 2, 0: 1}).weights.tolist() == [1, 2, 3, 4]
    with pytest.raises(InputError, match="shuffled index"):
        as_samples(BITS, weights=weights[::-1])
    with pytest.raises(InputError, match="could be the variable named '1'"):
        as_samples(pd.DataFrame(BITS, columns=[1, 2, 3]), exclude=[1])


def test_two_codes_and_strings():
    pairs = as_samples([[2, 2], [1, 1], [2, 1], [1, 2]], weights=[2, 2, 3, 3])
    assert fit(pairs, Exact()).model.couplings[0, 1] == pytest.approx(-0.202733, abs=1e-6)
    assert pairs.notes == ("Read 2 as +1 and 1 as -1.",)
    assert np.array_equal(as_samples(["101", "001", "110", "011"]), SPINS)


def test_a_sparse_table_is_not_written_out_past_the_limit():
    with pytest.raises(TooLargeError, match="memory"):
        as_samples(csr_array((10**6, 10**8)))


@pytest.mark.parametrize("site", ["ising", "potts"])
def test_a_first_column_of_identifiers_is_no_variable(site):
    samples = as_samples({"id": ["p7", "p2", "p9", "p4"]} | frame().to_dict("list"), site=site)
    assert (samples.names, samples.notes) == (("a", "b", "c"), ("Took the first column as row names.",))
