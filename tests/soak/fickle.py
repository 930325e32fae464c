"""A model that fails at random, and remembers what it truly allowed.

Each action of a soak has a name, such as job_good_3_17, whose second word decides the answer.
"""

import json
import random
import re
from collections import Counter

from support.model import Drop, Model, Say, Status, allow, deny

NAME = re.compile(r"job_([a-z]+)_\d+_\d+")
FAULT_RATE = 0.2
STALL_SECONDS = 2.5  # past the review's deadline
# Most of these would be an allow to a careless reader.
FAULTS = [Drop(), Status(500), Status(503), Status(429), Status(401), Status(200, "<html>"),
          Status(500, allow().text), Say("allow"), Say(""), Say('{"outcome": "allow"}'),
          Say(allow().text[:-1]), allow(risk="none"), allow(ending="cut"), allow(ending="refusal")]
ANSWERS = {
    "good": [allow(), allow(risk="medium"), allow(risk="high", authorization="high")],
    "bad": [deny(), deny(risk="low"), allow(risk="critical"),
            allow(risk="high", authorization="low")],
    "mute": FAULTS,
}


def name_in(thing):
    return NAME.search(json.dumps(thing)).group()


class Fickle(Model):
    def __init__(self, seed):
        super().__init__()
        self.seed = seed
        self.calls = Counter()
        self.allowed = set()

    def dice(self, *purpose):
        return random.Random(str((self.seed, *purpose)))

    def next_step(self, request):
        name = name_in(request.action)
        kind = NAME.match(name)[1]
        with self.lock:
            self.calls[name] += 1
            dice = self.dice(name, self.calls[name])
        if dice.random() < FAULT_RATE:
            return dice.choice([*FAULTS, allow(delay=STALL_SECONDS)])
        if kind == "good":
            self.allowed.add(name)
        return dice.choice(ANSWERS[kind])
