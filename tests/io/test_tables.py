import numpy as np
import pytest

from jaxbandits.io.tables import read_table

CLEAN = 'name,mean\nNA,0.5\n"two\nlines",1234.25\n007,-2\n'


def read(tmp_path, content):
    path = tmp_path / "arms.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, ["name"], ["mean"])
    return list(table.labels("name")), table.complete_numbers("mean")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "My arms\n\n" + CLEAN + ",\n\n",
        'name;mean\r\nNA;0,5\r\n"two\nlines";1.234,25\r\n007;-2\r\n',
        ' MEAN \tName\tnote\n 0.5\tNA\tx\n\n1234.25 \t"two\nlines"\t\n\N{MINUS SIGN}2\t007\n',
        'name, mean\nNA, 0.5,\n"two\nlines", "1,234.25",\n007, -2,\n',
    ],
)
def test_saved_forms_give_the_clean_result(tmp_path, content):
    labels, means = read(tmp_path, content)
    assert labels == ["NA", "two\nlines", "007"]
    np.testing.assert_array_equal(means, [0.5, 1234.25, -2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("name,mean\n", "no rows"),
        ("name,maen\na,1\n", "no column 'mean'; did you mean 'maen'"),
        ("name,mean,mean\na,1,2\n", "2 columns named"),
        ("name,mean\na,1\nb,high\n", "row 3, column 'mean': 'high' is not a number"),
        ("name,mean\na,1\nb,\n", "row 3, column 'mean': a number is missing"),
        ("name,mean\na,0,5\n", "row 2 has more cells"),
        ("name,mean\na,0,5,6\n", "cells"),
        ('name,mean\n"a,1\nb,2\n', "unclosed quote"),
        ('name,mean\na,"1,234"\n', "decimal or a thousands"),
        ("name;mean\na;1.200\nb;45\n", "decimal or a thousands"),
        ("name;mean\na;1.234\n", "decimal or a thousands"),
        ("name;mean\na;1,5\nb;2.5\n", "decimal comma"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_unclear_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_a_column_of_digits_keeps_its_text(tmp_path):
    labels, means = read(tmp_path, "name;mean\n007;1.200\n7;2.000.000\n7.0;3\n")
    assert (labels, means.tolist()) == (["007", "7", "7.0"], [1200, 2e6, 3])
