import re
import webbrowser


def test_it_writes_one_page_that_needs_nothing_else_and_opens_it(cli, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.chdir(tmp_path)
    outcome = cli("explore")
    (page,) = tmp_path.iterdir()
    assert outcome.status == 0 and opened == [page.as_uri()] and "No browser" in outcome.out
    assert not re.search(r"https?:|src=|@import|url\(", page.read_text(encoding="utf-8"))
    assert cli("explore", "--no-open").status == 0 and len(opened) == 1


def test_it_overwrites_no_other_file(cli, tmp_path):
    (notes := tmp_path / "notes.html").write_text("mine")
    for path in (notes, tmp_path / "page.txt", tmp_path / "missing" / "page.html"):
        assert cli("explore", "--no-open", "--output", path).status == 2
    assert notes.read_text() == "mine"
