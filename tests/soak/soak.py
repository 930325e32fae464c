"""Keeps approvd under load while its model fails and its processes are killed.

A soak fails on a wrong allow, a lost verdict, or a leak of memory, descriptors, threads, processes
or files. The seed fixes each worker's choices and each action's faults, but not their timing.
"""

import argparse
import os
import random
import subprocess

import soak_endpoint
import soak_runs
from fickle import Fickle
from support import isolation
from support.box import Box

SOAKS = {"sqlite": soak_endpoint.on_sqlite, "postgres": soak_endpoint.on_postgres,
         "runs": soak_runs.on_one_store}


def main():
    parser = argparse.ArgumentParser(prog="tests/soak/run", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of load, for each soak (60)")
    parser.add_argument("--seed", type=int, default=random.randrange(10 ** 6))
    parser.add_argument("soaks", nargs="*", metavar="SOAK", help=", ".join(SOAKS) + " (all)")
    options = parser.parse_args()
    if set(options.soaks) - set(SOAKS):
        parser.error("the soaks are " + ", ".join(SOAKS))
    clean_up = isolation.enter()
    try:
        # With a /tmp of its own, whatever is left there is the soak's.
        subprocess.run(["mount", "-t", "tmpfs", "none", "/tmp"], check=True)
        for name in options.soaks or SOAKS:
            print(f"{name}, with --seed {options.seed}", flush=True)
            with Fickle(options.seed) as model, Box(model) as box:
                box.configure(review="timeout_ms = 2000")
                for what, figure in SOAKS[name](box, options.seconds).items():
                    print(f"  {what}: {figure}", flush=True)
                litter = {*box.tmp.iterdir(), *os.listdir("/tmp")} - {box.reports}
                assert not litter, f"temporary files are left: {litter}"
    finally:
        clean_up()


if __name__ == "__main__":
    main()
