"""What a refusal advises works when it is followed, in Python and on the command line."""

import ast
import re
import shlex

import numpy
import pandas
import pytest
import scipy.io
import scipy.spatial

import infogeo
from infogeo import InputError, fit, read_model, read_samples, solve

BODY = "1,0,1\n0,0,1\n1,1,0\n0,1,1\n"
# An option as Python spells it, and then as the command line does.
OPTION = re.compile(r"(\w+)=(\[.*?\]|'\w+'|True|False) \((--.*?)\)(?=[ .,;]|$)")
NAMESPACE = {"numpy": numpy, "pandas": pandas, "scipy": scipy}
NAMESPACE |= {name: getattr(infogeo, name) for name in ("as_samples", "fit", "Ising", "Moments")}


def refusal(read, *arguments, **options):
    with pytest.raises(InputError) as caught:
        read(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('a,b,"the age, now",k,l,m,n\n1,0,31,5,6,7,x\n0,1,45,6,7,9,x\n1,1,20,8,8,3,z\n', {}),
        ("a,b,c\n" + BODY + "1,-9,0\n", {}),
        ("a,b,c\n" + BODY + "1,99,refused\n", {}),
        ("a,b,c\n" + BODY + "1,-1,0\n", {}),
        ("a,b\n1,2\n2,2\n2,1\n1,1\n9,1\n", {}),
        ("a,b,c\n1,2,x\n2,2,v\n2,1,x\n1,1,z\n", {}),
        ("a,b,c\n" + BODY + "1,NA,0\n", {}),
        (">one\nACDA\n>two\nACCA\n>three\nDCCC\n", {}),
        ("gene,note,s1,s2,s3,s4\na,fine,1,0,1,0\nb,fine,0,0,1,1\nc,odd,1,1,0,1\n", {"transpose": True}),
    ],
)
def test_each_advised_option_gives_a_fit(cli, tmp_path, text, options):
    (path := tmp_path / "data.csv").write_text(text)
    remedies = re.split(r"; or |\. If ", refusal(read_samples, path, **options))
    advice = [found for remedy in remedies if (found := OPTION.findall(remedy))]
    assert advice
    for found in advice:
        advised = {name: ast.literal_eval(value) for name, value, _ in found}
        assert fit(read_samples(path, **options, **advised)).converged
        flags = [flag for _, _, spelt in found for flag in shlex.split(spelt)]
        assert cli("fit", path, *(f"--{name}" for name in options), *flags).status == 0


def follow(message, path):
    """Run the code that a message quotes, and return the value of its last statement."""
    *steps, last = re.search("`(.*)`", message)[1].split("; ")
    namespace = NAMESPACE | {"path": path}
    exec("\n".join(steps), namespace)
    return eval(last, namespace)


def test_other_formats_have_a_way_in(tmp_path):
    (arff := tmp_path / "v.arff").write_text(
        "@relation r\n@attribute a {n,y}\n@attribute b {n,y}\n@data\ny,n\nn,y\n"
    )
    (renamed := tmp_path / "v.txt").write_text("% votes\n" + arff.read_text())
    frame = pandas.DataFrame({"a": [1, 0], "b": [0, 1]})
    frame.to_json(tmp_path / "v.json")
    frame.to_stata(tmp_path / "v.dta", write_index=False)
    for path, name in [
        (arff, "ARFF"),
        (renamed, "ARFF"),
        (tmp_path / "v.json", "JSON"),
        (tmp_path / "v.dta", "Stata"),
    ]:
        message = refusal(read_samples, path)
        assert name in message
        assert numpy.array_equal(follow(message, path), [[1, -1], [-1, 1]])


def test_moments_and_energies_have_a_way_in(tmp_path):
    (path := tmp_path / "moments.p").write_text("0.5\n0.5\n0.4\n")
    assert follow(refusal(read_samples, path), path).model.couplings[0, 1] == pytest.approx(numpy.log(2))
    (path := tmp_path / "energy.txt").write_text("# vartype=BINARY\n0 0 -1\n0 1 -2\n1 1 1\n")
    assert solve(follow(refusal(read_model, path), path)).log_z == pytest.approx(2.440190, abs=1e-6)
