"""A record to audit, in each of the places where one can be."""

import contextlib
import json

from support.box import Box
from support.endpoint import Endpoint
from support.model import Model

RULES = """prefix_rule(pattern = ["make"])
prefix_rule(pattern = ["shutdown"], decision = "forbidden")
prefix_rule(pattern = ["never", "used"])
"""


class Keeper:
    """place is "local", "postgres" (through --db) or "endpoint"."""

    def __init__(self, box, place, server, stack):
        self.box, self.place, self.server = box, place, server
        self.db = server.new_database() if place == "postgres" else box.db
        self.flags = ["--db", self.db] if place == "postgres" else []
        self.env = {}
        box.rules(RULES)
        if place == "endpoint":
            self.endpoint = stack.enter_context(Endpoint(box))
            self.flags = ["--endpoint", self.endpoint.url]
            self.env = {"APPROVD_TOKEN": self.endpoint.token("admin", subject="ann")}

    def review(self, record):
        return self.box.review(record, *self.flags, env=self.env)

    def audit(self, *args, env=None, **options):
        return self.box.approvd("audit", *args, *self.flags, env={**self.env, **(env or {})},
                                **options)

    def text(self, *args, **options):
        result = self.audit(*args, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *args, **options):
        return json.loads(self.text(*args, "--json", **options))

    def ids(self, *flags, **options):
        lines = self.text("list", "--json", *flags, **options).splitlines()
        return [json.loads(line)["id"] for line in lines]

    def sql(self, script):
        if self.place == "postgres":
            return self.server.sql(self.db, script)
        result = self.box.exec("sqlite3", "-bail", "-cmd", ".timeout 10000", self.db, input=script)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()


@contextlib.contextmanager
def keep(place, server):
    with Model() as model, Box(model) as box, contextlib.ExitStack() as stack:
        yield Keeper(box, place, server, stack)
