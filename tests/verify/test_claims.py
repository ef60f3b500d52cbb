import io
import json

import pytest

from infogeo import InputError, check_claims
from tests.verify.formulas import A1, A2, BINARY_A3, ENTROPY, MEAN_FIELD, REACTION, L, V

PAPER = f"""# The formulas of a paper, with β
{L}{ENTROPY}{V}
A_1 = {A1}
A_2 = {A2}   # equation (5)
logZ_2 = sum(i, H(m[i]) + h[i]*m[i]) + A_1 + A_2
logZ_2 = -T*sum(i, H(m[i])) - A_1 - beta*A_2 where scale = -1/beta
dA_2[k] = -m[k]*sum(j, J[k,j]^2*L[j])
m[i] = tanh(h[i] + {MEAN_FIELD}
            + dA_2[i]) where order = 2
h[i] = atanh(m[i]) - {MEAN_FIELD} + {REACTION}
J[i,j] = -Cinv[i,j] where error_order = 2, exact_on_trees = false
sqrt(x^2) == x where 0 < x < 3

site = binary
A_3 = {BINARY_A3}
"""


def test_a_file_holds_every_kind_of_claim():
    report = check_claims(PAPER)
    assert [verdict.status for verdict in report] == ["proved"] * 10
    assert report[1].claim.startswith("line 7, equation (5): A_2")


def test_one_wrong_claim_does_not_hide_the_others():
    report = check_claims(f"{L}A_2 = 2*{A2}\nA_1 = {A1}")
    assert [verdict.holds for verdict in report] == [False, True]
    assert not report
    assert report.summary == "2 claims: 1 proved, 1 refuted."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(encoding, tmp_path):
    path = tmp_path / "claims.txt"
    path.write_text(f"# β\nA_1 = {A1}\n", encoding=encoding, newline="\r\n")
    assert check_claims(path).holds
    assert check_claims(str(path)).holds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (L, "no claim"),
        ("missing.txt", "neither a claim nor a file"),
        (f"A_1 = {A1}\n- 1", "line 2, column 1: this line claims nothing"),
        (f"A_1 = {A1} where sight = binary", "its options are: site"),
        (f"dA_1 = {MEAN_FIELD}", r"dA_1\[i\]"),
        (f"site = potts\nA_1 = {A1}", "line 2: the checker knows"),
        (f"A_1 = {A1}\nF_1 = 2*{A1}", "line 2, column 1: F_1 is defined but never checked"),
        (f"A_1 = {A1}\nA2b = 1\nA_two = 0\nA_0 = 0", "line 4: the order"),
    ],
)
def test_bad_files_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        check_claims(text)


def test_a_comment_stays_text_in_html():
    assert "<b>x" not in check_claims(f"A_1 = {A1}  # <b>x")._repr_html_()


def test_the_exit_status_of_the_command(cli, tmp_path):
    path = tmp_path / "paper.txt"
    path.write_text(f"{L}A_1 = {A1}\nA_2 = {A2}/2")
    refuted = cli("check", path)
    assert (refuted.status, refuted.out.splitlines()[-1]) == (1, "2 claims: 1 proved, 1 refuted.")
    assert cli("check", A1, "--order", 1).status == 0
    assert cli("check", f"A_1 = {A1}").status == 0
    assert cli("check", f"-{A1}", "--order", 1, "--scale", -1).status == 0
    assert cli("check", MEAN_FIELD, "--field", "--order", 1).status == 0
    assert cli("check", "sum(i<j, ", "--order", 1).status == 2
    assert cli("check", tmp_path / "absent.txt").status == 2
    assert cli("check", A1, "--ordre", 1).status == 2


def test_the_command_reads_standard_input_and_writes_json(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"-Cinv[i,j]")))
    (claim,) = json.loads(cli("check", "-", "--inverse", "--json").out)["claims"]
    assert (claim["holds"], claim["error_order"], claim["exact_on_trees"]) == (True, 2, False)
