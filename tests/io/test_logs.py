import numpy as np
import pandas as pd
import pytest

import jaxbandits as jb

TABLE = pd.DataFrame(
    {
        "id": [10, 10, 9, 9, 9],
        "drug": ["none", "=B", "=B", "007", "none"],
        "y": [1.5, 2, -3, 4.25, 5],
        "t": [2, 1, 1, 13, 2],
    }
)


def read(source, **options):
    return jb.read_log(source, "id", "drug", "y", "t", **options)


def assert_clean(log):
    assert (log.subjects, log.arms) == (["9", "10"], ["007", "=B", "none"])
    assert (log.subject.tolist(), log.arm.tolist()) == ([0, 0, 0, 1, 1], [1, 2, 0, 1, 2])
    assert log.reward.tolist() == [-3, 5, 4.25, 2, 1.5]
    assert log.periods().tolist() == [0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda table, path: table.to_csv(path)),
        ("a.csv", lambda table, path: table[::-1].to_csv(path, sep=";", decimal=",", encoding="utf-8-sig")),
        ("a.tsv", lambda table, path: table.rename(columns=str.upper).to_csv(path, sep="\t", index=False)),
        ("a.xlsx", lambda table, path: table.replace("=B", " =B").to_excel(path, startrow=3, startcol=1)),
        ("a.parquet", lambda table, path: table.to_parquet(path)),
    ],
)
def test_every_format_gives_the_same_log(tmp_path, name, write):
    write(TABLE, tmp_path / name)
    assert_clean(read(tmp_path / name))
    assert_clean(read(TABLE.set_index("id")))


@pytest.mark.parametrize(
    "form", ["2024-03-{:02}", "{:02}/03/2024", "3/{}/24 9:30", "{} Mar 2024", "Visit {}"]
)
def test_dates_and_numbered_visits(form):
    assert_clean(read(TABLE.assign(t=TABLE.t.map(form.format))))


def test_many_dates_become_visit_numbers():
    subject, visit = np.indices((80, 3)).reshape(2, -1)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(subject + 100 * visit, "D")
    assert (
        read(pd.DataFrame({"id": subject, "drug": "a", "y": 0, "t": dates})).periods().tolist()
        == visit.tolist()
    )


def test_dropped_rows_are_listed_with_their_reasons(tmp_path):
    (tmp_path / "a.csv").write_text("Trial 7\nid,drug,y,t\n1,a,1,1\n\n1,NA,2,2\n2,b,n/a,1\n,b,3,1\n3,a,,2\n")
    log = read(tmp_path / "a.csv", minimize=True)
    dropped = {reason: rows.tolist() for reason, rows in log.dropped.items()}
    assert dropped == {"no value in 'id'": [7], "no value in 'drug'": [5], "no value in 'y'": [6, 8]}
    assert (log.subjects, log.arms, log.minimize) == (["1"], ["a"], True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"drug": ["a", "A", "b", "b", "a"]}, "both 'A' and 'a'"),
        ({"y": [1, 2, "<0.5", 4, 5]}, "row 3, column 'y': '<0.5' is not a number"),
        ({"y": [1, np.inf, 3, 4, 5]}, "row 2, column 'y'"),
        ({"y": np.nan}, "no complete row"),
        ({"t": ["1/2/2024"] * 5}, "day or the month"),
        ({"t": ["2024-01-02"] * 4 + ["soon"]}, "row 5.*not a date"),
    ],
)
def test_unclear_logs_name_the_cause(change, message):
    with pytest.raises(ValueError, match=message):
        read(TABLE.assign(**change))


def test_limits_and_damage(tmp_path, monkeypatch):
    for name in ("a.xlsx", "a.parquet"):
        (tmp_path / name).write_text("id,drug")
        with pytest.raises(ValueError, match="damaged"):
            read(tmp_path / name)
    TABLE.to_csv(tmp_path / "a.csv")
    monkeypatch.setattr("jaxbandits.io.tables.MAX_ROWS", 4)
    with pytest.raises(ValueError, match="more than 4 rows"):
        read(tmp_path / "a.csv")
