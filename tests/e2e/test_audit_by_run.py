"""The audit's --run and --group-by run, in each place and on what 0.1.0 stored."""

import pytest
from support import isolation
from support.model import deny
from support.record_keeper import Keeper, keep
from support.records import command

RUNS = {"a": "3f9a61c2" + "0" * 16, "b": "3f9a7777" + "0" * 16, "c": "job-1", "d": "job-12"}


@pytest.mark.parametrize("place", ["local", "postgres", "endpoint"])
def test_a_run_selects_and_groups_its_reviews(place, postgres):
    with keep(place, postgres) as keeper:
        for name, run in RUNS.items():
            keeper.review(command("make", id=name, run={"id": run}))
        keeper.review(command("shutdown now", id="refused", run={"id": RUNS["a"]}))
        keeper.review(command("make", id="alone"))
        for run, expected in [(RUNS["a"], ["refused", "a"]), ("3f9a61c2", ["refused", "a"]),
                              ("3f9a", ["refused", "b", "a"]), ("job-1", ["c"]), ("job", []),
                              ("%", []), ("3f9a_", []), ("61c2", [])]:
            assert keeper.ids("--run", run) == expected, run
        assert keeper.ids("--run", "3f9a61c2", "--denied") == ["refused"]
        assert len(keeper.text("export", "--run", "3f9a7").splitlines()) == 1
        groups = keeper.json("stats", "--group-by", "run")["groups"]
        assert {group["key"]: group["reviews"] for group in groups} == {
            **dict.fromkeys([None, *RUNS.values()], 1), RUNS["a"]: 2}
        assert "needs a value" in keeper.audit("list", "--run", "").stderr


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
def test_a_released_store_has_its_runs(box, postgres, dialect):
    keeper = Keeper(box, "local" if dialect == "sqlite" else "postgres", postgres, None)
    box.mkdir(box.db.parent)
    keeper.sql((isolation.REPO / f"tests/e2e/stores/2_{dialect}.sql").read_text())
    assert keeper.ids("--run", "run-1") == ["retry", "denial"]
    groups = keeper.json("stats", "--group-by", "run")["groups"]
    assert (groups[0]["key"], groups[0]["reviews"]) == ("run-1", 2)


def test_each_run_has_its_own_id(box, model):
    model.default = deny()
    for name in "one", "two":
        box.run(f"touch ~/{name}")
    first, second = box.audit()
    assert box.audit("--run", first["run"][:8]) == [first] and first["run"] != second["run"]
