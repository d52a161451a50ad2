"""Delimited text as people, loggers and spreadsheets write it."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vkbench as vk

U = [1.5, -2.25, 1300.0, 0.125, 7.0, -0.5]
Y = [0.5, 0.75, -1.0, 2.5, 3.125, 4.0]


def rows(separator=",", decimal=".", end="\n", cell="{}"):
    cells = [[cell.format(value).replace(".", decimal) for value in pair] for pair in zip(U, Y, strict=True)]
    return "".join(separator.join(row) + end for row in cells)


@pytest.fixture
def write(tmp_path):
    def written(text, name="run.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


NAMED = {
    "plain": "valve,level\n" + rows(),
    "no last line end": "valve,level\n" + rows().rstrip(),
    "quoted header": '"valve","level"\n' + rows(),
    "all quoted": '"valve","level"\n' + rows(cell='"{}"'),
    "trailing separator": '"valve","level",\n' + rows(end=",\n") + "\n",
    "trailing separator under the header": "valve,level\n" + rows(end=",\n"),
    "trailing separator in the header": "valve,level,\n" + rows(),
    "semicolons": "valve;level\n" + rows(";"),
    "decimal commas": "valve;level\n" + rows(";", ","),
    "quoted decimal commas": "valve,level\n" + rows(",", ",", cell='"{}"'),
    "tabs and decimal commas": "valve\tlevel\n" + rows("\t", ","),
    "spaces and decimal commas": "valve level\n" + rows(" ", ","),
    "aligned": "   valve    level\n" + rows(" ", cell="{:10}"),
    "padded commas": "valve , level\n" + rows(" , "),
    "commas and tabs": "valve,\tlevel\n" + rows(",\t"),
    "header with another separator": "# valve level\n" + rows(),
    "header with commas": "# valve, level\n" + rows(" "),
    "pipes": "valve|level\n" + rows("|"),
    "title": "Tank rig\nRun 5, morning\n\nvalve,level\n" + rows(),
    "padded title": "Tank rig,\n,\nvalve,level\n" + rows(),
    "settings": "Rate,100\nDate,2024-03-05\nvalve,level\n" + rows(),
    "comments": '# a 5" pipe\n% 1,2\nvalve,level\n# warm\n' + rows(end="\n# tick, tock, 1\n"),
    "header as a comment": "# made today\n# valve level\n" + rows(" "),
    "units row": "valve,level\n%,m\n" + rows(),
    "units row in brackets": "valve;level\n[-];[m]\n" + rows(";"),
    "unit one": "valve,level\n1,m\n" + rows(),
    "row of descriptions": "valve,level\nopening,height\n" + rows(),
    "units in names": "valve (%),level [m]\n" + rows(),
    "spaced units in names": "valve (%)  level (m)\n" + rows("  "),
    "empty rows": "\nvalve,level\n\n" + rows(end="\n\n,\n  \n"),
    "crlf": "valve,level\r\n" + rows(end="\r\n,\r\n"),
    "cr": "valve,level\r" + rows(end="\r"),
    "byte-order mark": "\ufeffvalve,level\n" + rows(),
    "letter case": "VALVE,Level\n" + rows(),
    "separator line": "sep=;\nvalve;level\n" + rows(";", ","),
    "footer": "valve,level\n" + rows() + "Total,9.875\nEnd of log\n",
    "cut off": "valve,level\n" + rows() + "1.2",
    "padding": "valve,level\n" + rows() + "\0\0\0",
    "thousands": "valve,level\n" + rows(cell='"{:,}"'),
    "european thousands": "valve;level\n" + rows(";", ",").replace("1300", "1.300"),
    "fortran": "valve level\n" + rows(" ", cell="{:.6E}").replace("E", "D"),
    "typographic minus": "valve,level\n" + rows().replace("-", "−"),
    "negatives in brackets": "valve,level\n" + rows().replace("-2.25", "(2.25)").replace("-1.0", "(1.0)"),
    "trailing minus": "valve;level\n" + rows(";", ",").replace("-2,25", "2,25-").replace("-0,5", "0,5-"),
    "text column": "valve,level,state\n" + rows(end=',"on; 1, 2"\n'),
    "occasional note": "valve,level,note\n" + rows().replace("0.75\n", "0.75,door open\n"),
    "row numbers": ",valve,level\n" + "".join(f"{k},{row}\n" for k, row in enumerate(rows().split())),
}


@pytest.mark.parametrize("form", NAMED)
def test_ordinary_files_need_no_options(write, form):
    data = vk.read(write(NAMED[form]), inputs=["valve"], output="level")
    assert (data.u.tolist(), data.y.tolist(), len(data.records), data.dt) == (U, Y, 1, None)


@pytest.mark.parametrize(
    "text",
    [
        rows(),
        rows(";", ","),
        rows(" ", ","),
        rows("\t", end="\t\n"),
        "My rig log\n" + rows(" "),
        "0,1\n" + rows(),
    ]
    + ["6\n" + rows(), "valve,level\nV,m\n" + rows()],
)
def test_columns_by_number_lose_no_row_and_gain_none(write, text):
    data = vk.read(write(text, "RUN.DAT"), inputs=0, output="1")
    assert (data.u.tolist(), data.y.tolist()) == (U, Y)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accented_names(write, encoding):
    data = vk.read(
        write("Débit;Température (°C)\n" + rows(";"), encoding=encoding), "de\u0301bit", "TEMPÉRATURE"
    )
    assert (data.input_names, data.output_name, data.y.tolist()) == (("Débit",), "Température (°C)", Y)


def test_other_encodings_are_an_option(write):
    path = write("клапан,уровень\n" + rows(), encoding="cp1251")
    assert vk.read(path, "клапан", "уровень", encoding="cp1251").u.tolist() == U
    with pytest.raises(ValueError, match="encoding"):
        vk.read(path, 0, 1, encoding="no-such")


@pytest.mark.parametrize("name", ["</script><b>x", "=1+1", "*/ x", "NA", "%open", "#2", "a,b"])
def test_names_stay_as_written(write, name):
    data = vk.read(write(f'"{name}",level\n' + rows()), name, "level")
    assert (data.input_names, data.u.tolist()) == ((name,), U)


def test_missing_outputs_stay_and_missing_inputs_split(write):
    text = "u,y\n1,1\n2,\n3,NaN\n4,#N/A\n#N/A,5\n6,-999\n7,ERR\n8,8\nnan,nan\n9,9\n10,10\n"
    data = vk.read(write(text), missing=[-999, "ERR"])
    assert [record.u.ravel().tolist() for record in data.records] == [[1, 2, 3, 4], [6, 7, 8], [9, 10]]
    assert_array_equal(data.y, [1, *[np.nan] * 5, 8, 9, 10])


@pytest.mark.parametrize(
    ("form", "cut"),
    [("{:.3f}", "1"), ("{:.3f}", "120.5"), ("{!r}", "12"), ("{:.4e}", "1.2050e+0"), ("{:.0f}", "12")],
)
def test_a_number_cut_short_by_a_stopped_logger_is_left_out(write, form, cut):
    y = (120 + np.random.default_rng(0).random(30)).tolist()
    text = "u,y\n" + "\n".join(f"0.5,{form.format(value)}" for value in y)
    assert len(vk.read(write(text))) == 30
    with pytest.warns(UserWarning, match="last line is left out"):
        assert_allclose(vk.read(write(f"{text}\n0.5,{cut}")).y, y, atol=0.5)


def test_bytes_that_fit_no_encoding_cause_no_complaint(tmp_path, caplog):
    (tmp_path / "run.csv").write_bytes(b"\x81\x8d rig\nu,y\n" + rows().encode())
    assert vk.read(tmp_path / "run.csv").y.tolist() == Y and not caplog.records
    (tmp_path / "run.csv").write_text("u,y\n" + rows(), encoding="utf-16")
    assert vk.read(tmp_path / "run.csv").y.tolist() == Y and not caplog.records


def test_words_far_down_a_long_file_leave_the_other_numbers_as_they_are(write):
    data = vk.read(write("u;y\n" + "1,5;2,125\n" * 300_000 + "1,5;ERR\n1,5;3,5\n"), missing="ERR")
    assert_array_equal(data.y[[0, -3, -2, -1]], [2.125, 2.125, np.nan, 3.5])


def test_unusual_shapes(write):
    along_lines = vk.read(write("".join(" ".join(map(str, signal * 30)) + "\n" for signal in (U, Y))), 0, 1)
    assert (along_lines.u.tolist(), along_lines.y.tolist()) == (U * 30, Y * 30)
    assert_array_equal(vk.read(write("1,\n0,\n3,5\n2,\n1,\n"), 0, 1).y, [np.nan, np.nan, 5, np.nan, np.nan])
    assert vk.read(write("valve position  tank level\n" + rows("  ")), output="tank level").u.tolist() == U
    titled = vk.read(write("Run 1,tank,morning\nt,v,h\n0,1,2\n2,3,4\n"), 1, 2, time_unit="s")
    assert (titled.output_name, titled.dt) == ("h", 2)


def test_decimal_commas_that_start_late(write):
    data = vk.read(write("u;y\n" + "0;0\n" * 700 + rows(";", ",")))
    assert data.u[700:].tolist() == U


LONG = "u,y\n" + rows() * 120


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u,y\n1.0,ERR\n" + rows(), "line 2, column 'y': 'ERR' is not a number"),
        ("u,y\nERR,1\n" + rows(), "line 2, column 'u': 'ERR' is not a number"),
        ("u,y\n" + rows() + "1,2.5 V\n" + rows(), "'2.5 V' is not a number. Write it as a plain one"),
        ("u,y\n1.0\n" + rows(), "line 2: there are 1 values"),
        (LONG + "\n# note\n1.0,oops\n" + rows(), "line 724, column 'y'"),
        (LONG + "#DIV/0!,1\n" + rows(), "line 722, column 'u'"),
        (LONG + "1,234.5,2\n" + rows(), "line 722: there are 3 values"),
        (LONG + "3.5\n" + rows(), "line 722: there are 1 values"),
        (LONG + "u,y\n" + rows(), "line 722, column 'u'"),
        (LONG + '1,"2\n' + rows(), "line 722|quotation"),
        ("u y z\n" + rows(" ", end=" 1\n") + "1 2\n" + rows(" ", end=" 1\n"), "line 8: there are 2 values"),
        ("u,y\n" + rows() + "1,inf\n", "line 8, column 'y': the value is infinite"),
        ("u,y\n" + rows(end="+2i\n"), "complex"),
        ("u\ty\n1,234\t2,500\n3,456\t7,100\n", "decimal mark or a thousands"),
        ("u;y\n987;1\n1.012;2\n1.250;3\n", "decimal mark or a thousands"),
        ("u;y\n" + rows(";", ",") + "0.5;1\n", "decimal mark"),
        ("u,y\n1,5,2,25\n0,5,3,75\n", "twice as many values as names"),
        ("u,u,y\n" + rows(end=",1\n"), "several columns match"),
        ("u,y\n", "no columns of numbers"),
        ("", "is empty"),
        ("u,y\n1,2\0\n3,4\n", "line 2 has a NUL"),
    ],
    ids=lambda value: value[-30:],
)
def test_flaws_are_named(write, text, message):
    with pytest.raises(ValueError, match=message):
        vk.read(write(text), "u", "y")


def test_options_settle_what_is_ambiguous(write):
    path = write("u\ty\n1,234\t2,500\n3,456\t7,100\n")
    assert vk.read(path, decimal=",").u.tolist() == [1.234, 3.456]
    assert vk.read(path, decimal=".").u.tolist() == [1234, 3456]
    assert vk.read(write("1,2\n" * 700 + "u:y\n" + rows(":")), skip=700, separator=":").y.tolist() == Y
    one_column = vk.files.read_inputs(write("u\n1,5\n2,25\n"), decimal=",")
    assert one_column.records[0].ravel().tolist() == [1.5, 2.25]


@pytest.mark.parametrize("seed", range(40))
def test_what_pandas_writes_comes_back(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(5, 900), rng.integers(2, 6)
    values = rng.standard_normal(shape) * 10.0 ** rng.integers(-8, 8, shape[1])
    values[rng.random(shape[0]) < 0.1 * rng.integers(2), -1] = np.nan
    separator = rng.choice(list(",;\t |"))
    pd.DataFrame(values).add_prefix("ch").to_csv(
        tmp_path / "run.txt",
        sep=separator,
        decimal="." if separator == "," else rng.choice(list(".,")),
        header=bool(rng.integers(2)),
        index=False,
        na_rep="NaN" if separator == " " else "",
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    data = vk.read(tmp_path / "run.txt", range(shape[1] - 1), shape[1] - 1)
    assert_allclose(np.column_stack([data.u, data.y]), values, rtol=1e-11)


def test_damaged_text_never_raises_anything_but_value_error(write):
    rng = np.random.default_rng(0)
    stamped = "time,valve,level\n" + "".join(
        f"5/3/24 1:00:0{k},{row}\n" for k, row in enumerate(rows().split())
    )
    texts, outcomes = [*NAMED.values(), *[stamped] * 10], set()
    for _ in range(400):
        text = list(texts[rng.integers(len(texts))])
        for _ in range(rng.integers(1, 5)):
            text[rng.integers(len(text))] = rng.choice([*'",;\t \n\r#.-e:/9', "", "\n\n"])
        try:
            outcomes.add(type(vk.read(write("".join(text)), "valve", "level")))
        except ValueError as error:
            assert "run.csv" in str(error)
            outcomes.add(ValueError)
    assert outcomes == {vk.Data, ValueError}


@pytest.mark.parametrize("opening", ["{k}", "2024-03-05 10:{m:02}:{s:02}", "10:{m:02}:{s:02}", "ok"])
@pytest.mark.parametrize(
    "extra",
    [
        "",
        "{0},1,2\n# a\n",
        "{0},1.5,\n",
        "# {0},1,2\n",
        ",,\n",
        "{0},1.5\n",
        "{0},1,2,3\n",
        "Sum,1,2\n",
        "{0},x,2\n",
    ],
)
@pytest.mark.parametrize("inside", [False, True])
def test_long_files_read_like_short_ones(write, monkeypatch, opening, extra, inside):
    firsts = [opening.format(k=k, m=k // 60, s=k % 60) for k in range(600)]
    text = "Rig\nfirst,u,y\n" + "".join(f"{first},0.5,{k}\n" for k, first in enumerate(firsts[:500]))
    after = "".join(f"{first},0.5,1\n" for first in firsts[501:]) if inside else ""
    path = write(text + extra.format(firsts[500]) + after)

    def outcome():
        try:
            return vk.read(path, "u", "y").digest()
        except ValueError as error:
            return str(error)

    short = outcome()
    monkeypatch.setattr("vkbench.files.lines._BLOCK", len(text) - 50)
    assert outcome() == short
    path = path.rename(path.with_suffix(".gz"))
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert outcome().replace(path.name, "") == short.replace(f"{path.stem}.csv", "")
