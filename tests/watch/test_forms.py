"""What SQL does, and which file names something may obey."""

import pytest

from heal_guard.outputs import is_obeyed, read_sql


@pytest.mark.parametrize(
    ("text", "form", "table"),
    [
        ("INSERT INTO stock VALUES (?, ?)", "adds", "stock"),
        ('insert or ignore into main."Stock"(a) values (?)', "adds", "stock"),
        ("INSERT INTO t VALUES ('update; drop table t') -- delete from t", "adds", "t"),
        ('INSERT INTO t ("update") VALUES (1) ON CONFLICT DO NOTHING', "adds", "t"),
        ("CREATE TABLE IF NOT EXISTS t (a REFERENCES u ON UPDATE CASCADE)", "adds", "t"),
        ("COPY t (a) FROM STDIN", "adds", "t"),
        ("INSERT OR REPLACE INTO t VALUES (?)", "upserts", "t"),
        ("REPLACE INTO t VALUES (?)", "upserts", "t"),
        ("INSERT INTO t VALUES (?) ON CONFLICT(a) DO UPDATE SET b = 1", "upserts", "t"),
        ("INSERT INTO t VALUES (%s) ON DUPLICATE KEY UPDATE b = 1", "upserts", "t"),
        ("/* tidy */ UPDATE t SET a = ?", "changes", ""),
        ("CREATE OR REPLACE TABLE t AS SELECT 1", "changes", "t"),
        ("CREATE TRIGGER x AFTER INSERT ON t BEGIN SELECT 1; END", "changes", ""),
        ("ALTER TABLE t ADD COLUMN b", "changes", "t"),
        ("CALL tidy(?)", "changes", ""),
        ("DELETE FROM t WHERE a = ?", "destroys", "t"),
        ("DROP TABLE IF EXISTS t", "destroys", "t"),
        ("TRUNCATE TABLE t", "destroys", "t"),
        ("INSERT INTO t VALUES (1); DROP TABLE u", "destroys", "u"),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", "destroys", "t"),
        ("SELECT replace(a, 'x', 'y') FROM t WHERE b = ? FOR UPDATE", "reads", "t"),
        ("BEGIN IMMEDIATE", "reads", ""),
    ],
)
def test_the_form_of_sql(text, form, table):
    assert read_sql(text) == (form, table)


def test_names_that_something_may_obey():
    obeyed = [
        "a.py",
        "site/x.PTH",
        ".bashrc",
        ".git/hooks/x",
        "setup.cfg",
        "config.json",
        "Makefile",
    ]
    plain = ["out.csv", "reports/may.json", "../beside/a.txt", "model.yaml", "py"]
    assert [name for name in obeyed + plain if is_obeyed(name)] == obeyed
