"""Who may delete rows, which rows, and the trace that it leaves."""

import json
import os
import pwd
import subprocess

import pytest
from support import isolation
from support.box import wait_for
from support.endpoint import Endpoint
from support.record_keeper import Keeper, keep
from support.records import command


@pytest.fixture(params=["local", "postgres", "endpoint"])
def keeper(request, postgres):
    with keep(request.param, postgres) as made:
        yield made


@pytest.fixture(params=["sqlite", "postgres"])
def org(request, box, postgres):
    """An organisation's store, which is not the user's own."""
    keeper = Keeper(box, "postgres" if request.param == "postgres" else "local", postgres, None)
    if request.param == "sqlite":
        keeper.db = box.home / "org/audit.db"
        keeper.flags = ["--db", keeper.db]
    return keeper


def fill(keeper, *tenants):
    """Gives each tenant ten verdicts, from 100, 90, ... 10 days ago."""
    folder = keeper.box.db.parent if keeper.place == "postgres" else keeper.db.parent
    keeper.box.mkdir(folder)
    for tenant in tenants or ["default"]:
        subprocess.run([isolation.build() / "tests/bench-history", keeper.db, "10", "100", tenant],
                       check=True, stdout=subprocess.DEVNULL)
    for path in folder.iterdir():
        os.chown(path, keeper.box.uid, keeper.box.uid)


def pruned(keeper):
    return {chain["tenant"]: chain["pruned"] for chain in keeper.json("verify")["chains"]}


def configure_tenants(box):
    """Returns how many rows each tenant is to lose."""
    settings = {"longer": 85, "shorter": 25, "forever": 0, "unset": None}
    files = {name: box.write(box.home / f"{name}/config.toml",
                             "" if days is None else f"[audit]\nretention_days = {days}")
             for name, days in settings.items()}
    box.configure(top="[audit]\nretention_days = 55\n[server.tenants]\n"
                  + "".join(f'{name} = "{path}"\n' for name, path in files.items()))
    return {"default": 5, "longer": 2, "shorter": 8, "forever": 0, "unset": 5, "unlisted": 0}


def test_a_personal_retention_deletes_nothing_from_another_store(org):
    box = org.box
    fill(org, "default", "payments")
    box.configure(top="[audit]\nretention_days = 35")
    with box.spawn("approvd", "audit", "web", "--no-open", *org.flags) as console:
        try:
            assert "#token=" in console.stdout.readline()
            org.review(command("make one"))
            box.configure(top=f'[audit]\nretention_days = 35\n[server]\ndb = "{org.db}"')
            box.review(command("make two"))
            refused = org.audit("prune")
            assert refused.returncode == 125 and "--before" in refused.stderr
        finally:
            console.terminate()
    assert len(org.ids()) == 22 and org.json("verify")["prunes"] == []


@pytest.mark.parametrize("flags", [["--db", "{}"], ["-c", "server.db={}"],
                                   ["-c", 'server={{db="{}"}}']])
def test_a_personal_retention_spares_a_store_that_only_a_flag_names(org, flags):
    box, flags = org.box, [flag.format(org.db) for flag in flags]
    fill(org)
    box.configure(top="[audit]\nretention_days = 35")
    refused = box.approvd("audit", "prune", *flags)
    assert refused.returncode == 125 and "--config" in refused.stderr
    with Endpoint(box, *flags) as server:
        [warning] = wait_for(lambda: server.log("no_retention"))
        assert "--config" in warning["detail"]
    assert pruned(org) == {"default": 0}


@pytest.mark.parametrize("own", ["file", "flag", "default"])
def test_a_retention_reaches_the_store_that_it_is_for(box, postgres, own):
    keeper = Keeper(box, "local", postgres, None)
    if own != "default":
        keeper.db = box.home / "org/audit.db"
    keeper.flags = ["--db", keeper.db] if own == "flag" else []
    fill(keeper)
    box.configure(top="[audit]\nretention_days = 35\n"
                  + (f'[server]\ndb = "{keeper.db}"' if own == "file" else ""))
    flags = ["-c", "audit.retention_days=35"] if own == "flag" else []
    assert keeper.json("prune", "--dry-run", *flags)["would_remove"] == 7
    with Endpoint(box, *flags, *keeper.flags) as server:
        wait_for(lambda: pruned(keeper) == {"default": 7})
        assert not server.log("no_retention")


def test_the_local_reviewer_prunes_only_its_own_tenant(box, postgres):
    own = Keeper(box, "local", postgres, None)
    fill(own, "default", "payments")
    box.configure(top="[audit]\nretention_days = 35")
    box.review(command("make"))
    wait_for(lambda: pruned(own)["default"] == 7)
    box.review(command("make"))
    assert pruned(own) == {"default": 7, "payments": 0}


def test_a_server_keeps_each_tenant_for_its_own_time(org):
    expected = configure_tenants(org.box)
    fill(org, *expected)
    with Endpoint(org.box, "--config", org.box.config, db=org.db):
        wait_for(lambda: pruned(org) == expected)
    assert pruned(org) == expected
    assert {row["tenant"]: (row["via"], row["removed"]) for row in org.json("verify")["prunes"]} \
        == {tenant: ("retention", count) for tenant, count in expected.items() if count}


def test_prune_with_no_cut_off_keeps_each_tenant_for_its_own_time(org):
    expected = configure_tenants(org.box)
    fill(org, *expected)
    config = "--config", org.box.home / ".config/approvd/config.toml"
    assert "--before" in org.audit("prune", *config, "--tenant", "forever").stderr
    assert org.json("prune", *config, "--dry-run")["would_remove"] == 20
    assert org.json("prune", *config, "--tenant", "longer") == {"removed": 2}
    assert org.json("prune", *config) == {"removed": 18}
    assert pruned(org) == expected


def test_an_ambiguous_span_is_refused(keeper):
    fill(keeper)
    for span in "6m", "6M", "6 m ago", "06m":
        result = keeper.audit("prune", "--before", span)
        assert result.returncode == 125 and "6min or 6mo" in result.stderr
    assert len(keeper.ids()) == 10 and keeper.ids("--since", "6m") == []
    for span, removed in ("6mo", 0), ("3 months ago", 2), ("75d", 1), ("6min", 7):
        assert keeper.json("prune", "--before", span) == {"removed": removed}


def test_a_preview_counts_what_a_prune_then_removes(keeper):
    fill(keeper)
    before = keeper.json("verify")
    assert keeper.text("prune", "--before", "35d", "--dry-run") == \
        "7 of 10 reviews would be removed.\n"
    assert keeper.json("prune", "--before", "now", "--dry-run") == {
        "removed": 0, "would_remove": 10, "would_keep": 0}
    assert keeper.json("verify") == before and before["prunes"] == []
    assert keeper.json("prune", "--before", "35d") == {"removed": 7}


def test_each_prune_stays_on_record_and_cannot_be_changed_unseen(keeper):
    fill(keeper)
    keeper.text("prune", "--before", "35d")
    keeper.sql("UPDATE threads SET used_ms = 1;")
    keeper.text("prune", "--before", "now")
    keeper.sql("UPDATE threads SET used_ms = 1;")
    assert keeper.json("prune", "--before", "now") == {"removed": 0}
    who = "ann" if keeper.place == "endpoint" else pwd.getpwuid(keeper.box.uid).pw_name
    prunes = keeper.json("verify")["prunes"]
    assert [(row["by"], row["removed"]) for row in prunes] == [(who, 7), (who, 3)]
    assert f"{who} ({prunes[0]['via']}) removed 7 of tenant default" in keeper.text("verify")
    assert keeper.json("verify", "--head", prunes[1]["head"])["ok"]
    rows = keeper.sql("SELECT text FROM audit_entries WHERE role = 'admin';")
    assert {json.loads(row)["by"] for row in rows} == {who}

    keeper.sql("CREATE TABLE saved AS SELECT * FROM entries;")
    for damage in (f"UPDATE entries SET text = replace(text, '{who}', 'bob')",
                   "DELETE FROM entries WHERE seq = 1", "DELETE FROM entries WHERE seq > 1",
                   "DELETE FROM entries"):
        keeper.sql(damage + ";")
        result = keeper.audit("verify")
        assert result.returncode == 1 and "log of prunes" in result.stdout, damage
        keeper.sql("DELETE FROM entries; INSERT INTO entries SELECT * FROM saved;")


def test_the_route_refuses_previews_and_names_the_token(org):
    fill(org, "default", "payments")
    with Endpoint(org.box, db=org.db) as server:
        admin = server.token("admin", subject="ann")
        refused = server.post("/v1/audit/prune?until=6m", admin)
        assert refused.status == 400 and "6min or 6mo" in refused.text
        preview = server.post("/v1/audit/prune?until=now&dry_run=true", admin).json
        assert (preview["would_remove"], preview["removed"], len(org.ids())) == (10, 0, 20)
        assert server.post("/v1/audit/prune?until=now", admin).json["removed"] == 10
        row, = server.get("/v1/audit/verify", server.token("auditor")).json["prunes"]
    assert (row["by"], row["via"], row["removed"]) == ("ann", "token " + admin.split("_")[1], 10)
    assert pruned(org) == {"default": 10, "payments": 0}


def test_pruning_a_tenant_with_no_name_keeps_the_salt_of_the_key(org):
    fill(org)
    org.review(command("ls"))
    org.sql("UPDATE notes SET used_ms = 1;")
    salt = org.sql("SELECT value FROM notes WHERE tenant = '';")
    assert org.json("prune", "--tenant", "", "--before", "1d") == {"removed": 0}
    assert len(salt) == 1 and org.sql("SELECT value FROM notes WHERE tenant = '';") == salt


def test_pruning_ends_although_a_row_stands_before_its_chains_start(org):
    fill(org)
    org.sql("UPDATE chains SET start_seq = 5;")
    assert org.json("prune", "--before", "75d") == {"removed": 0}
    assert org.sql("SELECT start_seq FROM chains;") == ["5"]
