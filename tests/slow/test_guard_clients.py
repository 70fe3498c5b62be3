"""The table's names against the real libraries. Needs the `clients` extra."""

import sys

import pytest

from heal_guard.effects.lookup import OPERATIONS, identify
from heal_guard.policy import Policy
from support import harness
from support.model import ScriptedModel, says

pytestmark = pytest.mark.slow
PRELUDE = """import sys, boto3, httpx, numpy, pandas, requests, sqlalchemy
from sqlalchemy.orm import Session
url, engine = sys.argv[1], sqlalchemy.create_engine("sqlite://")
keys = {"aws_access_key_id": "a", "aws_secret_access_key": "b", "region_name": "us-east-1"}
functions = boto3.client("lambda", endpoint_url=url, **keys)
web, db = requests.Session(), engine.connect()
frame = pandas.DataFrame({"a": [1]})
x = {}["key"]  #> x = "x"
"""
STEPS = {
    "requests.post(url, json={'a': x})": "network",
    "web.post(url, json=[x])": "network",
    "httpx.post(url, json=[x])": "network",
    "httpx.Client().post(url, json=[x])": "network",
    "functions.invoke(FunctionName=x, Payload=b'{}')": "network",
    "db.execute(sqlalchemy.text('select :a'), {'a': x})": "sql",
    "Session(engine).execute(sqlalchemy.text(f'select {x!r}'))": "sql",
    "frame.to_csv(x + '.csv')": "write",
    "frame.assign(b=x).to_json('out.json')": "write",
    "frame.to_pickle(x + '.pkl')": "write",
    "frame.to_sql(x, db)": "sql",
    "numpy.save(x, numpy.zeros(2))": "write",
    "numpy.savetxt('out.txt', [len(x)])": "write",
    "pandas.read_csv(x + '.csv')": None,
    "frame.head(len(x)).to_csv()": None,
    "frame.to_csv('plain.csv')": None,
    "web.post(url, json=['plain'])": None,
    "web.auth = (x, x)": "credential",
}


def test_each_client_is_held_at_its_own_call(project):
    folder = project(PRELUDE + "\n".join(STEPS))
    with ScriptedModel(says("ok")) as server:  # any server on loopback will do
        result = harness.healed(
            sys.executable,
            folder,
            "main.py",
            server.url,
            policy=Policy("dynamic").asking_at_outputs(),
            timeout=240,
        )
    assert (result.code, result.err) == (0, "")
    lines = ["", *PRELUDE.splitlines(), *STEPS]
    assert [(lines[each.line], each.kind) for each in result.held] == [
        pair for pair in STEPS.items() if pair[1]
    ]


def test_psycopg_is_known_by_its_classes():
    import psycopg

    for kind in (psycopg.Cursor, psycopg.AsyncCursor, psycopg.ServerCursor, psycopg.Connection):
        operation = OPERATIONS.find(identify(kind.execute, kind))
        assert operation.row.kind == "sql"
