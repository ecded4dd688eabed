import gzip
import io
import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesbook import InputError
from bayesbook.tables import Coding, inline, limits, load

CLEAN = "dose,site,y\n1.5,north,2100.25\n2,south,3.5\n3.25,Zürich,-4\n4,north,5.5\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
Y = [2100.25, 3.5, -4, 5.5]
X = [[1.5, 0, 0], [2, 1, 0], [3.25, 0, 1], [4, 0, 0]]
FRAME = pd.read_csv(io.StringIO(CLEAN))
FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 3),
    "cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("2100", "2.100"),
    "thousands commas": CLEAN.replace("2100.25", '"2,100.25"'),
    "stated separator": "sep=;\n" + EUROPEAN,
    "title": "Trial of May\n\n" + CLEAN,
    "export details": "Exported,today\nRows,4\n\n" + CLEAN,
    "comments": '# a "note\n' + CLEAN + "# a, b, c\n",
    "footnote": CLEAN + "Source: our lab\n",
    "blank rows": CLEAN.replace("\n2,", "\n\n  \n,,\n2,") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "padded": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",south", ', "south"'),
    "letter case": CLEAN.replace(",y", ",Y").replace("4,north", "4,NORTH"),
    "true minus": CLEAN.replace("-", "−"),
    "saved index": FRAME.to_csv(),
    "id": FRAME.assign(PatientID=[7, 3, 9, 4], name=list("abcd")).to_csv(index=False),
    "bars in text": FRAME.assign(tags=["a|b", "c|d", "e|f", "g|h"]).to_csv(index=False),
    "parquet": FRAME.set_axis([5, 3, 8, 1]).to_parquet(),
}


def assert_clean(selection):
    assert selection.rows.y.tolist() == Y
    assert selection.rows.x.tolist() == X
    assert selection.rows.columns == ("dose", "site_south", "site_Zürich")
    assert any("baseline is 'north'" in note for note in selection.notes)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_values(read, form):
    assert_clean(read(FORMS[form]))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(EUROPEAN.encode("cp1252"))))
    assert_clean(load(Path("-"), y="y"))


def test_excel_finds_the_sheet_and_refuses_a_far_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [["Trial"], [], list(FRAME), *FRAME.to_numpy().tolist()]:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert_clean(load(path, y="y"))
    sheet["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="cells on a sheet"):
        load(path, y="y")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x,yy\n1,2\n", "did you mean 'yy'"),
        ("x,y\n1,2\n\nten,3\n4,5\n", "'ten' in row 4"),
        ("x,y\n1,2\n2,inf\n", "row 3, which is not finite"),
        ("x,y\n1,2\n2,3,5\n3,4\n", "row 3 .* has 3 cells"),
        ("x,z,y\n1,2,3\n2,3\n4,5,6\n", "row 3 .* has 2 cells"),
        ('y,t\n1,"a\n2,b\n3,c\n', "quotation mark"),
        ('x,y\n1,"1,234"\n2,5\n', "could be 1234 or 1.234"),
        ("x;y\n1;1,5\n2;2.5\n3;3,5\n", "'2.5' in row 3"),
        ("x,y\n$5,1\n$6,2\n$7,3\n", "remove the units"),
        ("x,y\n2020-01-01,1\n2020-01-01,2\n", "date"),
        ("g,y\na,1\nb,2\nTotal,3\n", "summary"),
        ("x,y\n1,2\n######,3\n4,5\n", "'######' in row 3"),
        ("y,y\n1,2\n", "2 columns called"),
        (FORMS["parquet"][:-20], "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_bad_file_gets_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_missing_rows_are_counted(read):
    selection = read("x,y\n1,2\nNA,NA\n\n3,\n4,5\n")
    assert selection.kept.tolist() == [0, 3]
    assert "Left out 2 rows of 4" in selection.notes[-1]


@pytest.mark.parametrize("content", ["1.5\n2\n3\n", "v\n1,5\n2\n3\n", ",v\n0,1.5\n1,2\n2,3\n"])
def test_one_column_needs_no_name(read, content):
    assert read(content, y=None).rows.y.tolist() == [1.5, 2, 3]


@pytest.mark.parametrize(
    "content", ["# x,y\n1,2\n3,4\n", "# x y\n1 2\n3 4\n", "x,y\n1,2\n3,4\nEnd of data\n"]
)
def test_two_columns_of_whole_numbers(read, content):
    assert read(content, x="x").rows.y.tolist() == [2, 4]


def test_counter_and_year_are_data(read):
    selection = read("x,year,y\n1,2001,5\n2,2002,3\n3,2003,8\n4,2004,1\n")
    assert selection.rows.columns == ("x", "year")
    assert "counts the rows" in selection.notes[0]
    assert read("id,y\n4,5\n2,3\n", x="id").rows.x.tolist() == [[4], [2]]


def test_long_numbers_round_correctly(read):
    words = ["9007199254740993." + "0" * 90 + "1", "100000000.2", "0." + "3" * 100]
    assert read("y\n" + "\n".join(words)).rows.y.tolist() == [float(Fraction(w)) for w in words]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_typed_numbers_come_back(values):
    assert inline(",".join(map(repr, values)), "real").rows.y.tolist() == values


@pytest.mark.parametrize("text", ["HTT", "h t t", "100", "1,0,0", "Yes,no,NO", "T,F,F", "TFF"])
def test_flips(read, text):
    assert load(text, outcome="flips").rows.y.tolist() == [1, 0, 0]
    if "," in text:
        assert read(text.replace(",", "\n"), y=None, outcome="flips").rows.y.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("text", "outcome", "cause"),
    [
        ("0.9,0.9,1", "flips", "0.9"),
        ("1,10", "flips", "10"),
        ("H,T,yes", "flips", "another kind"),
        ("3,-1", "counts", "-1"),
        ("3,1.5", "counts", "1.5"),
        ("1,5 2,5", "real", "one number or two"),
        ("", "real", "no rows"),
    ],
)
def test_bad_typed_values(text, outcome, cause):
    with pytest.raises(InputError, match=cause):
        inline(text, outcome)


def test_frames_and_arrays():
    assert_clean(load(FRAME, y="y"))
    assert_clean(load(FRAME, y=FRAME["y"]))
    assert_clean(load(FRAME.to_dict("list"), y="y", x=["dose", "site"]))
    assert_clean(load(y=FRAME[["y"]], x=FRAME[["dose", "site"]]))
    assert load(y=np.array(Y)[:, None], x=X).rows.columns == ("x1", "x2", "x3")
    assert load(np.ma.array([1, 2, 3], mask=[0, 1, 0])).rows.y.tolist() == [1, 3]
    with pytest.raises(InputError, match="indexes"):
        load(y=FRAME["y"].sort_values(), x=FRAME[["dose"]])
    with pytest.raises(InputError, match="3 rows"):
        load(y=Y[:3], x=X)


def test_later_rows_keep_the_coding():
    first = load(FRAME, y="y")
    later = {"site": ["Zürich"], "y": [1], "dose": [7]}
    coding = Coding.from_dict(json.loads(json.dumps(first.coding.to_dict())))
    for selection in (first.like(later), load(later, y="y", coding=coding)):
        assert selection.rows.x.tolist() == [[7, 0, 1]]
    with pytest.raises(InputError, match=r"'west' .* known levels"):
        first.like({"site": ["west"], "dose": [1]}, need_y=False)
    with pytest.raises(InputError, match="no column 'site'"):
        first.like({"dose": [1]}, need_y=False)


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "BYTES", "PREDICTORS", "LEVELS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="limit of 2 "):
        read(CLEAN + CLEAN.partition("\n")[2] * 60)


def test_clean_typed_values_arrays_and_examples_import_no_table_library():
    code = (
        "import sys; from bayesbook import exact; exact('gaussian-gaussian', '1,2.5,4');"
        "exact('beta-bernoulli'); exact('beta-bernoulli', 'HHT');"
        "exact('linear-regression', y=[1, 3, 2, 5, 4], x=[1, 2, 3, 4, 6]);"
        "print({'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("text", ["1,0,0", "h t T", "true,F", "yes"])
def test_typed_flips_are_read_alike_with_and_without_a_gap(text):
    clean, gappy = inline(text, "flips"), inline(text + " NA", "flips")
    assert (clean.rows.y.tolist(), clean.coding) == (gappy.rows.y.tolist(), gappy.coding)


@pytest.mark.parametrize(
    ("content", "flips"),
    [
        ("Y\nN\nN\n", [1, 0, 0]),
        ("n\ny\ny\n", [0, 1, 1]),
        ("H\nT\nT\n", [1, 0, 0]),
        ("y\nY\nN\n", [1, 0]),
        ("y\nyes\nno\n", [1, 0]),
        ("heads\nH\nT\n", [1, 0]),
        ("success\nyes\nno\n", [1, 0]),
        ("N\n1\n0\n", [1, 0]),
    ],
)
def test_a_first_flip_is_told_from_a_header(read, content, flips):
    assert read(content, y=None, outcome="flips").rows.y.tolist() == flips


@pytest.mark.parametrize(
    ("content", "y"),
    [
        ("room,y\n# 7,1\nA,2\nB,4\n", [1, 2, 4]),
        ("room,y\nA,2\n#7,1\nB,4\n", [2, 1, 4]),
        ("room,y\n# 1,2\n# 2,1\n# 3,4\n", [2, 1, 4]),
        ("room,y\nA,2\n# checked, twice\nB,4\n", [2, 4]),
        ("x,y\n1,2\n# 2,9\n3,4\n", [2, 4]),
        ("# of rooms,y\nfew,2\nmany,4\n", [2, 4]),
    ],
)
def test_a_row_that_starts_with_a_hash_is_data_if_it_fits(read, content, y):
    assert read(content, predictors=False).rows.y.tolist() == y


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("room,y\nA,2\n# B,9\nB,4\n", {}, "comment or an observation"),
        ("Length, cm\n1,5\n2,25\n", {"y": "Length"}, "one with decimal commas"),
        ("Length,cm\n1,5\n2,25\n", {"y": "Length"}, "one with decimal commas"),
        ("shop;y\na;3.000\nb;12.000\n", {"outcome": "counts"}, "could be 3 or 3000"),
        ("shop;y\na;1.250\nb;870\n", {}, "could be 1.25 or 1250"),
        ('y,t\n1,"a\n2,b\n3,"c\n4,d\n', {}, "row 2 .* quotation mark"),
    ],
)
def test_an_ambiguous_file_is_refused(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)


def test_ambiguity_ends_with_a_name_or_another_number(read):
    assert read("Length, cm\n1,5\n2,25\n", y="Length, cm").rows.y.tolist() == [1.5, 2.25]
    assert read("x, y\n1,5\n2,25\n").rows.y.tolist() == [5, 25]
    assert read("x;y\n0,5;3.000\n1;12\n", outcome="counts").rows.y.tolist() == [3000, 12]


@pytest.mark.parametrize(
    "footnote", ["Source: our lab,", "Source: our lab", "*estimated", "Source: lab,2,3"]
)
def test_a_late_label_a_cell_of_two_lines_and_a_footnote(read, footnote):
    rows = "".join(f"{i % 7}.5,00{i % 2},{i % 5}\n" for i in range(300))
    selection = read(f'x,code,y\n{rows}1,"a\nb",2\n{footnote}\n', x="x")
    assert selection.rows.y.tolist() == [i % 5 for i in range(300)] + [2]
    assert "below the table" in selection.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["µg", "é", "€", "Größe", "°C", "a–b"])
def test_short_text_is_decoded_in_its_own_encoding(read, word, encoding):
    assert read(f"{word},y\n1,2\n".encode(encoding)).rows.columns == (word,)


def test_unused_columns_are_named(read):
    assert "Did not use 1 column: 'site'." in read(CLEAN, x="dose").notes
    assert "Did not use 2 columns: 'dose', 'site'." in read(CLEAN, predictors=False).notes
    later = read(CLEAN, coding=read(CLEAN, x="site").coding)
    assert "Did not use 1 column: 'dose'." in later.notes
