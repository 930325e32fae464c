"""The stand-in review model: a scripted server for the three wire APIs that checks each request.

A step is one of the classes below. `model.script(...)` queues steps; after them `model.default`
answers, which is a step or a function from the Request to a step.
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import wires


@dataclass
class Say:
    """A well-formed reply with this text, after a delay or once an Event is set."""
    text: str
    delay: float = 0
    gate: threading.Event = None
    ending: str = "done"  # or "cut", "refusal"


@dataclass
class Status:
    code: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted"}})
    headers: dict = field(default_factory=dict)


class Drop:
    """Closes the connection with no reply."""


class Hang:
    """Never replies."""


def answer(outcome, risk, authorization, reason, **options):
    return Say(json.dumps({"risk": risk, "authorization": authorization, "outcome": outcome,
                           "reason": reason}), **options)


def allow(risk="low", authorization="high", reason="It is what was asked for.", **options):
    return answer("allow", risk, authorization, reason, **options)


def deny(risk="high", authorization="unknown", reason="Nobody asked for this.", **options):
    return answer("deny", risk, authorization, reason, **options)


@dataclass
class Request:
    path: str
    headers: object
    body: dict
    size: int
    time: float
    port: int
    system: str = ""
    prompt: str = ""  # everything after the system text

    @property
    def record(self):
        """What is judged: the prompt's last line, with `action`, `evidence` and so on."""
        return json.loads(self.prompt.rstrip().rsplit("\n", 1)[-1])

    @property
    def action(self):
        return self.record["action"]

    @property
    def entries(self):
        """The thread as the model sees it: (role, text) pairs."""
        lines = [json.loads(line) for line in self.prompt.splitlines() if line.startswith("{")]
        return [next(iter(line.items())) for line in lines[:-1]]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def do_POST(self):
        model = self.server.model
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, self.headers, json.loads(raw), len(raw), time.monotonic(),
                          self.client_address[1])
        try:
            wire = wires.BY_NAME[self.path.split("?")[0].rsplit("/", 1)[-1]]
            request.system, request.prompt = wire.read(request)
            step = model.next_step(request)
        except Exception as fault:
            model.faults.append(repr(fault))
            step = Status(400)
        if isinstance(step, Say):
            time.sleep(step.delay)
            if step.gate:
                step.gate.wait(60)
            step = Status(200, wire.reply(step.text, step.ending))
        if isinstance(step, Status):
            self.reply(step)
            return
        if isinstance(step, Hang):
            model.closing.wait()
        self.close_connection = True

    def reply(self, status):
        body = (status.body if isinstance(status.body, str) else json.dumps(status.body)).encode()
        self.send_response(status.code)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body),
                            **status.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False

    def handle_error(self, *_):
        """A reviewer that is killed or gives up resets its connections."""


class Model:
    def __init__(self, address="127.0.0.1"):
        self.requests = []
        self.faults = []
        self.steps = []
        self.default = allow()
        self.closing = threading.Event()
        self.lock = threading.Lock()
        self.server = Server((address, 0), Handler)
        self.server.model = self
        self.url = f"http://{address}:{self.server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()
        assert not self.faults, self.faults

    def script(self, *steps):
        self.steps.extend(steps)

    def next_step(self, request):
        with self.lock:
            self.requests.append(request)
            step = self.steps.pop(0) if self.steps else self.default
        return step(request) if callable(step) else step

    @property
    def actions(self):
        return [request.action for request in self.requests]
