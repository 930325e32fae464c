#!/usr/bin/env python3
"""Usage: review.py GOAL COMMAND

Asks the endpoint at $APPROVD_URL about a shell command, with the token in $APPROVD_TOKEN, and
waits for a model or a person. Prints the reason. Succeeds only on an allow.
"""

import json
import os
import sys
import urllib.request
from typing import Any


def call(path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    request = urllib.request.Request(
        os.environ["APPROVD_URL"] + path,
        data=json.dumps(body).encode() if body else None,
        headers={"Content-Type": "application/json", "Prefer": "respond-async"})
    request.add_unredirected_header("Authorization", "Bearer " + os.environ["APPROVD_TOKEN"])
    with urllib.request.urlopen(request, timeout=40) as response:
        verdict: dict[str, Any] = json.load(response)
    return verdict


def review(goal: str, command: str) -> dict[str, Any]:
    verdict = call("/v1/reviews", {
        "action": {"kind": "command", "command": command, "cwd": os.getcwd()},
        "context": [{"role": "goal", "text": goal}],
    })
    while verdict["status"] == "pending":
        verdict = call(f"/v1/reviews/{verdict['id']}?wait=25")
    return verdict


if __name__ == "__main__":
    answer = review(*sys.argv[1:])
    print(answer["reason"])
    sys.exit(0 if answer["outcome"] == "allow" else 1)
