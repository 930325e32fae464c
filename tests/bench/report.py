"""Runs measure() of each bench_TOPIC.py, and prints its figures as a Markdown table."""

import importlib
import sys
from pathlib import Path

from support import isolation


def figure(value, unit):
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def report(topic):
    print(f"\n### {topic}\n\n| Work | approvd | Beside | Ratio |\n|---|---|---|---|", flush=True)
    for what, ours, peer, unit in importlib.import_module("bench_" + topic).measure():
        beside = f"{peer[0]}: {figure(peer[1], unit)}" if peer else ""
        ratio = f"{ours / peer[1]:.2f}" if peer and peer[1] else ""
        print(f"| {what} | {figure(ours, unit)} | {beside} | {ratio} |", flush=True)


def main():
    known = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
    if set(sys.argv[1:]) - set(known):
        sys.exit("the topics are: " + " ".join(known))
    clean_up = isolation.enter()
    try:
        for topic in sys.argv[1:] or known:
            report(topic)
    finally:
        clean_up()


if __name__ == "__main__":
    main()
