"""A statement that is under way at the first heal has looked up its method before the watch came."""

import pytest

from heal_guard.policy import Policy
from support import harness


@pytest.mark.parametrize("receiver", ["db", "db.cursor()"])
def test_an_operation_whose_argument_is_being_healed_is_held(either_tier, project, receiver):
    program = f"""
        import sqlite3
        db = sqlite3.connect(":memory:")
        db.execute("create table t (n)")
        def number():
            return int("?")  #> return 1
        {receiver}.execute("delete from t where n = ?", (number(),))
    """
    result = harness.healed(either_tier, project(program), policy=Policy("dynamic"))
    assert [(each.kind, each.line) for each in result.held] == [("sql", 6)]
