"""Spot tables as spreadsheets, NumPy and pandas save them."""

import io

import numpy as np
import openpyxl
import pytest

from holotf.errors import HolotfError
from holotf.io.spots import Spot, validate_spots
from holotf.io.tables import format_spots, read_spots

SPOTS = ((0.25, 0.3, 1.0), (0.6, 0.125, 2.5))


def read_table(content):
    return read_spots(io.BytesIO(content.encode() if isinstance(content, str) else content))


def encode_workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "x,y,power\n0.25,0.3,1\n0.6,0.125,2.5\n",
        "0.25,0.3\n0.6,0.125,2.5",
        "\ufeffX;Y;Power\r\n0,25;0,3;1\r\n0,6;0,125;2,5\r\n",
        "0,25;0,3;1\n0,6;0,125;2,5",
        'x,y,power\n"0,25","0,3",1\n"0,6","0,125","2,5"\n',
        "x\ty\tpower\n0.25\t0.3\t1\n0.6\t0.125\t2.5\n",
        "Traps; run 3, Monday\n,,\n x , y , POWER \n\n0.25, 0.3, 1\n,,\n0.6, 0.125, 2.5\n\n",
        "2027 traps\n0.25,0.3,1\n0.6,0.125,2.5",
        "power,y,x\n,0.3,0.25\n2.5,0.125,0.6\n",
        "name;x;y;power (a.u.)\nleft;0,25;0,3;1\nright;0,6;0,125;2,5\n",
        "sep=;\nx;y;power;\n2.5e-1;.3;1;\n0.6;0.125;2.5;\n",
        "  y   x   power (mW)\n 0,3 \t0,25  1\n 0,125 0,6  2,5\n",
        "intensity,x,y\n1,0.25,0.3\n2.5,0.6,0.125",
        "X position,pos_y,name,Relative intensity\n0.25,0.3,A,1\n0.6,0.125,B,2.5",
        'x,y,power,note\n0.25,0.3,1,"two\nlines"\n0.6,0.125,2.5,"dim; check"',
        "0,1,2\n0.25,0.3,1\n0.6,0.125,2.5",
        ",0,1,2\n0,0.25,0.3,1\n1,0.6,0.125,2.5",
        ",x,y,power\n0,0.25,0.3,1\n7,0.6,0.125,2.5",
        "#,x,y,power\n#1,0.25,0.3,1\n#2,0.6,0.125,2.5",
        "x,y,power,achieved\n0.25,0.3,1,0.98\n0.6,0.125,2.5,2.51",
        "# x and y are fractions\n0.25 0.3 1\n#0.5 0.5 1\n0.6 0.125 2.5\n# the end",
        "# columns: y, x, power\n# made on Monday\n0.3 0.25 1\n0.125 0.6 2.5",
        ",0.25,0.3,1\n,0.6,0.125,2.5",
        "name,x,y,power\na,0.25,0.3,1\nb,0.6,0.125,2.5\nTotal,0.85,0.425,3.5\nMean:,0.425,0.2125,1.75",
        "x;y;power\n0,25;0,3;1\n0,6;0,125;2,5\nSum;;3,5",
        "x,y,power\n-,-,(mW)\n0.25,0.3,1\n0.6,0.125,2.5",
        "1. 0.25 0.3\n2. 0.6 0.125 2.5",
        "Traps\n1) 0.25, 0.3, 1\n2) 0.6, 0.125, 2.5",
        "no x y power\n1. 0.25 0.3 1\n2. 0.6 0.125 2.5",
        "1,0.25,0.3,1\n2,0.6,0.125,2.5",
        "- 0.25, 0.3, 1\n- 0.6, 0.125, 2.5",
        "Here are the 2 traps:\n```csv\nx,y,power\n0.25,0.3,1\n0.6,0.125,2.5\n```\nThe second is brighter.",
        "~~~\n0.25 0.3 1\n0.6 0.125 2.5\n~~~",
        "| x | y | power |\n|---|:--:|--:|\n| 0.25 | 0.3 | 1 |\n| 0.6 | 0.125 | 2.5 |",
        "x\ty\tpower\n0.25\t0.3\t1\n0.6\t0.125\t2.5\n".encode("utf-16"),
        "x;y;power (µW)\n0,25;0,3;1\n0,6;0,125;2,5\n".encode("cp1252"),
    ],
)
def test_table_format_variants_parse_identically(text):
    assert read_table(text) == SPOTS


@pytest.mark.parametrize("delimiter", " ,\t;")
@pytest.mark.parametrize("header", ["y,x,power", "y x power", "Traps\ny\tx\tintensity"])
def test_header_from_savetxt_orders_the_columns(header, delimiter):
    np.savetxt(stream := io.BytesIO(), np.array(SPOTS)[:, [1, 0, 2]], delimiter=delimiter, header=header)
    assert read_spots(stream) == SPOTS


def test_workbook_with_one_table_is_parsed():
    table = [["Traps"], [], [None, "y", "x", "power"], [None, 0.3, 0.25], [None, "0.125", 0.6, 2.5]]
    assert read_table(encode_workbook([["Read me"]], table)) == read_table(encode_workbook(SPOTS)) == SPOTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("x,y,power\n", "no rows"),
        ("x,y\n0.2,0.3\n0.4,high\n", "y in line 3"),
        ("x,y\n0.2,nan\n", "y in line 2"),
        ("x,y,power\n0,25,0,3,1\n", "decimal commas"),
        ("0.2 0.3 1 5\n", "'5' in line 1"),
        ("row,column\n0.2,0.3\n", "name the columns"),
        ("# row col\n0.2 0.3\n", "name the columns"),
        ("# first comes y, and then x\n0.2 0.3\n", "name the columns"),
        ("x,y\n#DIV/0!,0.3\n0.4,0.5\n", "line 2"),
        ("name,x,y\na,0.1,0.2\nTotal,0.1,0.2\nb,0.3,0.4\n", "totals among its spots, in line 3"),
        ("x,y,power\n0.2,0.15,1\n0.3,0.1,1\n0.25,0.2,1\n0.75,0.45,3\n", "sums of its columns in line 5"),
        ("x,y\npx,px\n100,200\n", "'x px'"),
        ("x,y,x\n0.2,0.3,0.4\n", "twice"),
        ("x,y,power,intensity\n0.2,0.3,1,2\n", "twice"),
        ('x,y,power\n0.2,0.3,"1,200"\n', "thousands"),
        ("x;y;power\n0,2;0,3;1.000\n", "thousands"),
        ("0.2x,0.3\n0.4,0.5\n", "line 1"),
        ("0.1,0.2\nx,y\n0.4,0.5\n", "above its header"),
        ('x,y,note\n0.1,0.2,"a\n0.4,0.5,b\n', "quotation mark in line 2"),
        ("x,y,,power\n0.2,0.3,4,1\n", "column 3"),
        ("# x,y,z\n0.2,0.3,10\n", "'z'"),
        ('x (um),y (um)\n"1,200",300\n', "thousands"),
        ("x_px y_px\n0.2 0.3\n", "'x_px'"),
        (b"\xd0\xcf\x11\xe0\0\0\0\0", "not plain text"),
        (b"PK\3\4 and no more", "damaged"),
        pytest.param(b"0.1,0.2\n" * 2**16, "past holotf's limit", id="long"),
    ],
)
def test_invalid_table_error_names_cause(content, cause):
    with pytest.raises(HolotfError, match=cause):
        read_table(content)


@pytest.mark.parametrize("heading", ["z", "Z (px)", "phase (%)", "frame", "amplitude", "radius", "power (dB)"])
@pytest.mark.parametrize("remaining", ["x,y", "x,y,power"])
def test_unsupported_column_is_rejected_by_name(heading, remaining):
    with pytest.raises(HolotfError) as error_message:
        read_table(f"{heading},{remaining}\n,0.1,0.2\n2,0.3,0.4\n")
    assert repr(heading) in str(error_message.value)


@pytest.mark.parametrize(
    "text",
    [
        "x (um),y (mm),z (um),phase,charge\n100,-2.5,7,3.141592653589793,2",
        "X [µm];Y position (mm);depth_um;Phase (deg);Vortex charge\n100;−2,5;7;180;2",
        "# charge phase(°) z(um) y(mm) x(um)\n2 180 7 -2.5 1e2",
        "x,y,z,phase,charge\n[µm],[mm],[µm],[deg],\n100,-2.5,7,180,2",
        "x,y,z,phase (turns),charge\n100um,-2.5 mm,7 µm,0.5,2",
    ],
)
def test_lengths_depths_phases_and_charges_are_parsed(text):
    assert (
        read_table(text) == (Spot("100um", "-2.5mm", 1, "7um", np.pi, 2),) == read_table(format_spots(read_table(text)))
    )


def test_table_with_only_lengths_is_parsed():
    assert read_table("x,y\n1mm,-20um") == read_table("1mm;-20 µm") == (("1mm", "-20um", 1),)


def test_ambiguous_workbook_is_rejected():
    with pytest.raises(HolotfError, match="sheets Sheet1, Sheet2"):
        read_table(encode_workbook(SPOTS, SPOTS))
    with pytest.raises(HolotfError, match=r"power in line 1, not '=1\+1'"):
        read_table(encode_workbook([[0.2, 0.3, "=1+1"]]))


def test_numpy_trailing_decimal_point_is_not_list_marker():
    assert read_table("1. 0.3 2.\n0.5 0.25 1.") == ((1, 0.3, 2), (0.5, 0.25, 1))


@pytest.mark.parametrize("unit", [5e307, 1e-310])
def test_extreme_powers_keep_their_ratios(unit):
    spots = validate_spots([(0.1, 0.2, 2 * unit), Spot(0.3, 0.2, 2 * unit, charge=1), (0.4, 0.2, unit)])
    assert spots == ((0.1, 0.2, 1), Spot(0.3, 0.2, 1, charge=1), (0.4, 0.2, pytest.approx(0.5)))
    assert validate_spots(spots) == spots
