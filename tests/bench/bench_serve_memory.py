"""Whether the endpoint's memory stays flat over a million reviews."""

import os

from bench_serve import endpoint, load, memory
from support.records import command

MANY = int(os.environ.get("APPROVD_BENCH_REVIEWS", 1000000))


def measure():
    done, sizes = 0, []
    with endpoint() as (box, server, token):
        while done < MANY:
            done += load(box, server.url + "/v1/reviews", command("cargo test case_#########"),
                         token, connections=256)[0]
            sizes.append(memory(server))
    yield "the endpoint's memory after the first 3 s of reviews", sizes[0], None, "MiB"
    yield f"after {MANY:,} reviews", sizes[-1], None, "MiB"
