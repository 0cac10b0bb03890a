from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exact_relu as xr
from exact_relu.formats.tables import as_table, read_table

ROWS = [(Fraction(1, 10), Fraction(-5, 4)), (2, Fraction(2469, 2))]


@pytest.fixture
def table(tmp_path):
    def read(text):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0.1,-1.25\n2,1234.5",
        "\ufeff0.1,-1.25\r\n2,1234.5\r\n",
        "0.1,-1.25\r2,1234.5\r",
        "x;y\n0,1;-1,25\n2;1234,5\n",
        "sep=;\nx;y\n0,1;-1,25\n2;1.234,5\n",
        "0.1;-1.25\n2;1234.5\n",
        "x\ty\n0,1\t-1,25\n2\t1234,5\n",
        '"x","y"\n"0,1","-1,25"\n"2","1234,5"\n',
        '0.1,-1.25\n2,"1,234.5"\n',
        "Run 7, March\n\nx, y\n\n 0.1 , -1.25 \n,\n2,\t1234.5\n\n\n",
        "2024 results\n0.1,-1.25\n2,1234.5\n",
        "Title,,,\n,x,y,\n,0.1,-1.25,\n,2,1234.5,\n",
        "# x y\n1.0e-01 -1.25e+00\n  2   1234.5\n",
        ",x,y\n0,0.1,-1.25\n1,2,1234.5\n",
        "1/10,\N{MINUS SIGN}5/4\n+2^1,1.2345E3\n",
        "name,x,y\nfirst,0.1,-1.25\nrun 2,2,1234.5\n",
        "0.1,-1.25\n2,1234.5,check this\n",
        "x;who;y\n0,1;Smith, J.;-1,25\n2;;1234,5\n",
        "a\t0.1\t-1.25\nb\t2\t1234.5\n",
        "a 0.1 -1.25\nb 2 1234.5\n",
        "Log\nat,x,y\n2024-03-01T09:30:00Z,0.1,-1.25\n2024-03-01 09:31,2,1234.5\n",
        "01/02/2024,9:30,0.1,-1.25\n02/02/2024,10:30:15.5,2,1234.5\n",
        "01.02.2024;0,1;-1,25\n02.02.2024;2;1234,5\n",
        ",x,y\nleft,0.1,-1.25\nright,2,1234.5\n",
        "1 Mar 2024,2nd,0.1,-1.25\n2 March 2024,last,2,1234.5\n",
        "0,1;-1,25\n2;1\N{NO-BREAK SPACE}234,5\n",
        ",0,1\n0,0.1,-1.25\n1,2,1234.5\n",
        ";0;1\n0;0,1;-1,25\n1;2;1234,5\n",
        "\t0\t1\n0\t0.1\t-1.25\n1\t2\t1234.5\n",
        ",0,1\n7,0.1,-1.25\n3,2,1234.5\n",
        ",0,1\nleft,0.1,-1.25\nright,2,1234.5\n",
        ",0,1\n2024-03-01,0.1,-1.25\n2024-03-02,2,1234.5\n",
        ",4,9\n0,0.1,-1.25\n1,2,1234.5\n",
        ",0,y\n0,0.1,-1.25\n1,2,1234.5\n",
        '"","x","y"\n"1",0.1,-1.25\n"2",2,1234.5\n',
        "Unnamed: 0,x,y\n0,0.1,-1.25\n1,2,1234.5\n",
        "#####\n# Run 7\n#####\n0.1,-1.25\n#3,3\n2,1234.5\n",
        ",Values\nx,y\n0.1,-1.25\n2,1234.5\n",
        "Rate,100\n\nx,y\n0.1,-1.25\n2,1234.5\n",
        'x,y,note\n0.1,-1.25,"two\nlines"\n2,1234.5,\n',
        "T (°C),y\n0.1,-1.25\n2,1234.5\n".encode("cp1252"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(table, text):
    assert table(text).rows == ROWS


def test_names_and_line_numbers_are_kept(table):
    read = table("A title\nindex;value\n\n1;5\n\n2;7\n")
    assert read.names == ("index", "value")
    assert read.place(1).endswith("data.csv: line 6")


def test_a_column_that_is_left_out_is_named(table):
    read = table("x,unit,y\n1,m,2\n")
    assert read.names == ("x", "y")
    with pytest.raises(xr.InputError, match=r"found 2\. Left out .* text in column 2"):
        read.require_columns(3, "inputs, output")
    assert "text in column 2" in repr(xr.prove_values(xr.affine([[2]]), read))
    assert "text in column 2" in repr(xr.lookup(read, length=5))


def test_long_integers_stay_exact(table):
    assert table(f"value\n{10**100 + 1}\n{'9' * 5000}\n").rows == [(10**100 + 1,), (10**5000 - 1,)]


@given(st.integers(), st.integers(0), st.sampled_from(["", "e7", "E-07", "e+99", "e-400"]))
def test_decimals_are_read_exactly(table, whole, decimals, exponent):
    text = f"{whole:03}.{decimals:03}{exponent}"
    assert table(text).rows == [(Fraction(text),)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("\ufeff \r\n", "empty"),
        ("a,1,oops\nb,2,3\n", "line 1, column 3: 'oops'"),
        ("a,1,2\nb,?,?\nc,2,3\n", "line 2"),
        ("a,1,NaN\nb,2,NaN\n", "line 1, column 3: 'NaN'"),
        ("a,1,5 kg\nb,2,6 kg\n", "line 1, column 3: '5 kg'"),
        ("a,1\nb,2\nTotal,3\n", "line 3: remove the row of the 'Total'"),
        ("x,y\n", "no rows"),
        ("1,abc\n2,3\n", "line 1, column 2: 'abc'"),
        ("abc,1\n2,3\n", "line 1, column 1: 'abc'"),
        ("NaN\n1\n", "line 1, column 1: 'NaN'"),
        ("#N/A\n1\n", "line 1, column 1"),
        ("value\nabout 3\n4\n", "line 2, column 1"),
        ("1,2\n3\n", "line 2, column 2: the cell is empty"),
        ("1,2\n3,4\ntotal,6\n", "line 3, column 1"),
        ('value\n1\n""\n3\n', "line 3: the cell is empty"),
        ('value\n1\n""\n', "line 3: the cell is empty"),
        ("1\n#####\n3\n", "line 2, column 1"),
        ("#####,1\n2,3\n", "line 1, column 1"),
        ("1\n#NV\n3\n", "line 2, column 1"),
        ("a,\nb,5\n", "line 1, column 2: the cell is empty"),
        ("1,-\n2,-\n", "line 1, column 2"),
        ("x,y\nm,kg\n1,2\n", "line 2, column 1: 'm'.* start it with #"),
        ("Title\nvalue\n5\n", "line 2, column 1: 'value'.* start it with #"),
        ("value\n\noops\n\n5\n", "line 3, column 1"),
        (",x\n0.5,1\n", "column 1 has no name"),
        ('1,2,"oops\n3,4,fine\n', "line 1: a quote is left open"),
        ("1,1/0\n", "divides by zero"),
        ('1,2\n"3;4",5\n', "line 2, column 1"),
        ("1\t1,234\n", "'1,234' on line 1 could separate decimals or thousands"),
        ("1;1.234\n", "'1.234' on line 1 could separate"),
        ("0,5;1\n0.25;2\n", "commas and points are mixed"),
        ("2^99999999999\n", "limit"),
        ("1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_damaged_or_ambiguous_table_gets_its_cause(table, text, cause):
    with pytest.raises(xr.InputError, match=f"data.csv: .*{cause}"):
        table(text)


def test_a_label_that_starts_with_a_hash_is_not_taken_for_a_comment(table):
    with pytest.raises(xr.InputError, match=r"line 2: .* label starts with #"):
        table("colour,value\n#ff0000,4\nred,6")
    assert table("colour,value\n# blue,4\nred,6").rows == [(6,)]
    assert table("x,y\n#1,4\n2,6").rows == [(2, 6)]


VALUE_LIKE = [
    "\N{EN DASH}3",
    "-",
    "?",
    "#N/A",
    "#DIV/0!",
    "NaN",
    "n.a.",
    "pi/2",
    "sqrt(2)",
    "5%",
    "€5",
    "Err:502",
    "np.float64(3.0)",
    "tensor(3.)",
]
LAYOUTS = {
    "x": ["{}", "5", "7"],
    "x,y": ["{0},{0}", "3,3"],
    "name,value": ["a,{}", "b,5"],
    "time,u": ["10:00,{}", "10:10,3"],
    ",x,y": ["0,{0},{0}", "1,3,3"],
}


@pytest.mark.parametrize("header", LAYOUTS)
@pytest.mark.parametrize("cell", [*VALUE_LIKE, "oops"])
def test_a_damaged_first_row_is_not_taken_for_a_header(table, header, cell):
    rows = "\n".join(LAYOUTS[header]).format(cell)
    for title, line in [("", 2), ("Run 7\n\n", 4)]:
        with pytest.raises(xr.InputError, match=f"line {line}, column"):
            table(f"{title}{header}\n{rows}")
    if cell in VALUE_LIKE:
        with pytest.raises(xr.InputError, match="line 1, column"):
            table(rows)


def test_everything_that_is_left_out_is_named(table):
    [note] = table("Run 7\n\n,who,x\n0,Ann,1\n# 5\n#6\n1,Bo,2\n\n").notes
    assert note.endswith(
        "data.csv: the title on line 1; the header 'who, x' on line 3; comment lines 5, 6; "
        "blank line 2; the text in column 2; the row numbers in column 1."
    )
    assert table("1,2\n3,4\n").notes == ()


def test_a_first_row_that_pandas_could_have_written_is_data_and_is_pointed_out(table):
    read = table("0,1\n0.5,2\n")
    assert len(read) == 2 and "header=False" in read.notes[0]


def test_row_numbers_that_skip_are_not_dropped_from_a_lookup(table):
    assert xr.lookup(table(",0\n0,5\n1,7\n")).network([2]) == [7]
    with pytest.raises(xr.InputError, match="may be the indices"):
        xr.lookup(table(",0\n3,5\n9,7\n"))


def test_one_column_with_decimal_commas_is_not_taken_for_two(table):
    with pytest.raises(xr.InputError, match="decimal commas"):
        table("0,5\n1,5\n").require_columns(1, "the input")


def test_a_header_in_another_order_is_not_ignored(table):
    with pytest.raises(xr.InputError, match="suggests another order"):
        table("y,x\n1,2\n").require_columns(2, "input, output")
    assert len(table("x2,x10,y\n1,2,3\n").require_columns(3, "inputs, output")) == 1


def test_npy_holds_binary_values_and_never_a_pickle(tmp_path):
    path = tmp_path / "data.npy"
    np.save(path, np.array([0.1], np.float32))
    assert read_table(path).rows == [(Fraction(13421773, 2**27),)]
    np.save(path, np.array([[2**63 + 1, 1]], np.uint64))
    assert read_table(path).rows == [(2**63 + 1, 1)]
    for array, cause in [([{}], "not a .npy"), ([np.nan], "finite"), ([[[1]]], "shape")]:
        np.save(path, np.array(array))
        with pytest.raises(xr.InputError, match=cause):
            read_table(path)


def test_python_rows_must_be_even():
    assert as_table([3, "1/2"]).rows == [(3,), (Fraction(1, 2),)]
    with pytest.raises(xr.InputError, match="rows 1 and 2 differ"):
        as_table([(1, 2), (3,)])
