import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from infogeo import InputError, as_samples, read_samples

SPINS = np.array([[1, -1, 1], [-1, -1, 1], [1, 1, -1], [-1, 1, 1]])
BODY = "1,0,1\n0,0,1\n1,1,0\n0,1,1\n"
CLEAN = "a,b,c\n" + BODY


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_samples(tmp_path / "data.csv", **options)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", " ", "  \t", " , ", "|", ",\t")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n  \n", "\n,,\n")),
        *(CLEAN.replace("0", down) for down in ("-1", "−1", "0.0", "0e0", '"0"')),
        CLEAN.replace("0", "no").replace("1", "YES"),
        CLEAN.replace("0", "FALSE").replace("1", "True"),
        CLEAN.replace(",", ";").replace("0", "0,0").replace("1", "1,0"),
        "\ufeff" + CLEAN,
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Survey, wave 2\n\n" + CLEAN,
        "Survey,,\nExported,2024,\n,,\n" + CLEAN,
        "# made by a script\n" + CLEAN + "# end",
        "# a,b,c\n" + BODY,
        "a b c\n" + BODY.replace(",", ""),
        "a,b,c\n" + BODY.replace("\n", ",\n"),
        '"","a","b","c"\n"1",1,0,1\n"2",0,0,1\n"3",1,1,0\n"4",0,1,1\n',
        '"a" "b" "c"\n"first one" 1 0 1\n"x" 0 0 1\n"z" 1 1 0\n"w" 0 1 1\n',
        ",a,b,c\n0,1,0,1\n1,0,0,1\n2,1,1,0\n3,0,1,1\n",
    ],
)
def test_files_as_people_save_them(read, text):
    samples = read(text)
    assert samples.names == ("a", "b", "c")
    assert_array_equal(samples, SPINS)


@pytest.mark.parametrize(
    "text", [BODY, BODY.replace(",", ""), "Votes\n" + BODY, "0,1,2\n" + BODY, BODY.replace("\n", ",\n")]
)
def test_files_without_names_lose_no_row(read, text):
    samples = read(text)
    assert samples.names == ("0", "1", "2")
    assert_array_equal(samples, SPINS)


@settings(max_examples=100)
@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=3, max_side=6)),
    st.sampled_from([(0, 1), (-1, 1), (-1.0, 1.0), (False, True), ("n", "y")]),
    st.sampled_from(",;\t "),
    st.sampled_from([None, "x y z t f n", "é 持 a,b =1 'q' #1", "V1 V2 V3 V4 V5 V6", "2019 2020 2021 7 8 9"]),
    st.booleans(),
    st.booleans(),
)
def test_whatever_pandas_writes_is_read_back(
    tmp_path_factory, ups, coding, separator, names, index, transpose
):
    names = names and names.split()[: ups.shape[1]]
    frame = pandas.DataFrame(np.where(ups, coding[1], coding[0]), columns=names)
    path = tmp_path_factory.getbasetemp() / "frame.csv"
    if transpose:
        frame.T.to_csv(path, sep=separator, header=index, index=index or bool(names))
    else:
        frame.to_csv(path, sep=separator, header=index or bool(names), index=index)
    samples = read_samples(path, transpose=transpose)
    assert_array_equal(samples, np.where(ups, 1, -1))
    assert samples.names == tuple(map(str, frame.columns))


def test_columns_are_chosen_and_all_that_is_left_out_is_noted(read):
    text = "Title\n\nid,a,b,n,\nr1,1,0,3,\n,,,,\nr2,NA,1,1,\nr3,0,1,2,\n"
    samples = read(text, columns=["b", "a"], weights="n", missing="drop")
    assert (samples.names, samples.weights.tolist()) == (("b", "a"), [3, 2])
    assert_array_equal(samples, [[-1, 1], [1, -1]])
    for note, subject in zip(samples.notes, ["lines 1", "lines 5", "columns", "1 of 3"], strict=True):
        assert subject in note


def test_a_constant_column_is_kept(read):
    assert_array_equal(read("a,b\n1,0\n1,1\n"), [[1, -1], [1, 1]])


def test_categories(read):
    body = "red,1\nblue,2\nred,3\nblue,1\nred,2\nred,1\n"
    for text, names in ((body, ("0", "1")), ("colour,size\n" + body, ("colour", "size"))):
        samples = read(text, site="potts")
        assert (samples.names, samples.levels, len(samples)) == (names, (("blue", "red"), (1, 2, 3)), 6)
    with pytest.raises(InputError, match="header="):
        read("0,1,2\n2,1,0\n1,1,2\n", site="potts")
    assert [len(read("0,1,2\n2,1,0\n1,1,2\n", site="potts", header=given)) for given in (True, False)] == [
        2,
        3,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,\n0,1\n", "missing in 'b'.*missing='drop'"),
        ("1,\n0,1\n1,1\n", "missing in '1'"),
        ("#N/A,1\n0,1\n1,1\n", "missing in '0'"),
        ("a,age\n1,31\n0,45\n", "'age' holds '31'.*exclude="),
        ("x,1,0\n" + BODY, "'0' holds 'x'"),
        ("2,0,1\n" + BODY, "'0' holds '2'"),
        ("x,1\n0,1\n1,1\n", "'0' holds 'x'"),
        ("a,b\n1,0\n-1,1\n", "mixes two codings"),
        ("1,0\n" + BODY, "Line 1 has 2 values"),
        (CLEAN + "1,0", "Line 6 has 2 values"),
        (CLEAN + "Total,2,3", "holds 'Total'"),
        ("a,b,c\nkg,m,s\n" + BODY, "Lines 1 and 2"),
        ("a,b,c,d,e\n" + BODY, "line 1 .*3 columns"),
        ("a,a,c\n" + BODY, "'a' is given to several"),
        ("a,b,c\n", "no samples"),
        ("", "empty"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (("é" + CLEAN).encode("cp1252"), "Line 1 is not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"data\.csv: .*{cause}"):
        read(text)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, ">i4", np.float32])
def test_numpy_files(tmp_path, dtype):
    values = (SPINS > 0).astype(dtype)
    np.save(tmp_path / "a.npy", np.asfortranarray(values))
    np.savez_compressed(tmp_path / "a.npz", spikes=values.T, names=list("abc"), rate=30)
    assert_array_equal(read_samples(tmp_path / "a.npy"), SPINS)
    named = read_samples(tmp_path / "a.npz", transpose=True)
    assert_array_equal(named, SPINS)
    assert named.names == ("a", "b", "c")


def test_one_of_several_arrays_must_be_named(tmp_path):
    np.savez(tmp_path / "a.npz", train=SPINS, test=-SPINS)
    assert_array_equal(read_samples(tmp_path / "a.npz", key="test"), -SPINS)
    with pytest.raises(InputError, match=r"'train' \(4, 3\).*key="):
        read_samples(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("SCOTUS_n9_N895_Data.dat", {}, (895, 9)),
        ("ADHD.csv", {"exclude": ["group"]}, (355, 18)),
        ("elat_testdata_1.dat", {"transpose": True}, (2390, 7)),
        ("example15.npz", {}, (40_000, 15)),
        ("example50.npz", {}, (40_000, 50)),
    ],
)
def test_published_samples(data, name, options, shape):
    samples = read_samples(data / "samples" / name, **options)
    assert (samples.shape, samples.notes) == (shape, ())


@pytest.mark.parametrize("corner", ["rownames,", "id,", "X,", "subject no,", None])
@pytest.mark.parametrize("first", [0, 1, 101])
def test_a_column_that_counts_the_rows_is_no_spin(read, corner, first):
    rows = "".join(f"{first + place},{row}\n" for place, row in enumerate(BODY.split()))
    text = rows if corner is None else f"{corner}a,b,c\n{rows}"
    assert_array_equal(read(text), SPINS)
    assert_array_equal(read(text, site="potts"), SPINS > 0)
    assert_array_equal(read(text, transpose=True), SPINS.T)
    assert read(text, names="xyz").names == ("x", "y", "z")


@pytest.mark.parametrize("codes", [(1, 2), (0, 255), (-0.5, 0.5), (2, 4), (-1, 0)])
@pytest.mark.parametrize("header", ["", "a,b,c\n", "1,2,3\n"])
def test_the_larger_of_two_codes_is_up(read, codes, header):
    spins = np.array([[1, 1, -1], *[[-1, -1, -1]] * 3, [-1, -1, 1]])
    text = "\n".join(",".join(map(str, row)) for row in np.where(spins > 0, codes[1], codes[0]))
    assert_array_equal(read(header + text), spins)


def test_a_numbered_header_is_never_a_sample_of_categories(read):
    body = "1,2,1,1\n2,1,2,2\n1,1,2,1\n2,2,1,2\n"
    for text in ("1,2,3,4\n" + body, "1.0,2.0,3.0,4.0\n" + body, f"1,2,3,4\n{body}".replace("\n", ",\n")):
        assert read(text, site="potts").shape == (4, 4)
    for text in ("1,2,3,4\n4,4,3,1\n" + body, "17,20,31,45\n" + body):
        with pytest.raises(InputError, match="header=True"):
            read(text, site="potts")
        assert len(read(text, site="potts", header=True)) == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        ">one\nACDA\n>two, with a note\nAC-A\n>three\nDCCN\n",
        "; old comment\n>one\r\nAC\r\nda\r\n\r\n>one\nAC\n.A\n>three\nDC CN",
        "ACDA\nAC-A\nDCCN\n",
        "acda\nac-a\ndccn\n",
        "sequence\nACDA\nAC-A\nDCCN\n",
        "id,seq\ns1,ACDA\ns2,AC-A\ns3,DCCN\n",
        "s1  ACDA\ns2  AC-A\ns3  DCCN\n",
    ],
)
def test_each_letter_of_a_sequence_is_a_site(read, text):
    samples = read(text, site="potts")
    assert samples.levels == (("A", "D"), ("C",), ("-", "C", "D"), ("A", "N"))
    assert_array_equal(samples, [[0, 0, 2, 0], [0, 0, 0, 0], [1, 0, 1, 1]])


def test_sequences_must_be_aligned(read, tmp_path):
    for text in (">a\nACDA\n>b\nACD\n>c\nACDD\n", "ACDA\nACD\nACDD\n"):
        with pytest.raises(InputError, match="has 3 letters, but most have 4"):
            read(text, site="potts")
    assert read("ACDA\nCCDA\nDCDA\nECDA\nGCDA\n", site="potts").shape == (5, 4)
    assert read("id,seq,y\np,ACDA,1\nq,ACCA,0\n", site="potts", columns="seq").shape == (2, 4)
    assert_array_equal(read("+-+\n--+\n++-\n-++\n"), SPINS)
    with pytest.raises(InputError, match="'>a' on line 1 has 0 letters"):
        read(">a\n>b\nACD\n", site="potts")
    (tmp_path / "a.a3m").write_text(">a\nACDA\n>b\nACggD-\n")
    assert read_samples(tmp_path / "a.a3m", site="potts").shape == (2, 4)
    assert read("HIGH\nLOW\nLOW\nHIGH\nLOW\n", site="potts").shape == (5, 1)


def test_matlab_files(tmp_path):
    from scipy.io import savemat
    from scipy.sparse import csc_array

    names = np.array(["a", "bb", "c"], dtype=object)
    for spikes in (SPINS.T > 0, csc_array((SPINS.T > 0).astype(float))):
        savemat(path := tmp_path / "a.mat", {"spikes": spikes, "dt": 0.02, "t": np.arange(4), "names": names})
        samples = read_samples(path, transpose=True)
        assert_array_equal(samples, SPINS)
        assert samples.names == tuple(names)
    for content, cause in ((b"MATLAB 7.3 MAT-file", "save -v7"), (path.read_bytes()[:200], "MATLAB file")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_samples(path)


GENES = "gene,note,s1,s2,s3,s4,depth\na,fine,1,0,1,0,2.5\nb,fine,0,0,1,1,3\nc,odd,1,1,0,1,7\n"


def test_columns_of_notes_are_excluded_before_transposing(read, tmp_path):
    samples = read(GENES, transpose=True, exclude=["note", "depth", "b"])
    frame = pandas.read_csv(tmp_path / "data.csv")
    for other in (
        samples,
        read("Report,,,,,,\n" + GENES, transpose=True, exclude=["note", "depth", "b"]),
        read(GENES.partition("\n")[2], transpose=True, exclude=[1, 6, "b"]),
        as_samples(frame, transpose=True, exclude=["note", "depth", "b"]),
        as_samples(frame.set_index("gene"), transpose=True, exclude=["note", "depth", 1]),
    ):
        assert other.names == ("a", "c")
        assert_array_equal(other, SPINS[:, [0, 2]])


@pytest.mark.parametrize("site", ["ising", "potts"])
def test_declared_missing_values(read, site):
    samples = read("-9,-9,-9\n" + BODY + "1,-9.0,DK\n", missing_values=[-9, "DK"], missing="drop", site=site)
    assert_array_equal(np.asarray(samples) > 0, SPINS > 0)
    with pytest.raises(InputError, match=r"missing in 'b' \(1\)"):
        read(CLEAN + "1,-9,1", missing_values=-9, site=site)
