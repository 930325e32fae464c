"""The stand-in for an agent's model behind TLS, with a WebSocket and a reply that it can hold."""

import base64
import contextlib
import hashlib
import json
import ssl
import time

from support import https, isolation
from support.agent_model import AgentModel, Call, Handler, Request, Responses
from support.box import wait_for

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455


class StreamingHandler(Handler):
    wbufsize = 0

    def stream(self, events, write):
        """Writes each event, and then the end. What follows the cue waits for `has_arrived`."""
        model = self.server.model
        cued = [i for i, event in enumerate(events) if model.cue in event]
        for i, event in enumerate(events):
            write(event.encode())
            if cued and i == max(cued[-1], len(events) - 2):
                with contextlib.suppress(AssertionError):
                    model.was_streamed = wait_for(model.has_arrived, 40)

    def reply(self, code, kind="application/json", text=""):
        if code != 200:
            return super().reply(code, kind, text)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.stream([event + "\n\n" for event in text.split("\n\n")[:-1]] + [""],
                    lambda data: self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data)))

    def messages(self):
        message = b""
        while len(head := self.rfile.read(2)) == 2 and head[0] & 15 != 8:
            size = head[1] & 127
            if size > 125:
                size = int.from_bytes(self.rfile.read(2 if size == 126 else 8), "big")
            mask = self.rfile.read(4)
            data = bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(size)))
            if head[0] & 15 < 8:
                message += data
                if head[0] & 128:
                    yield json.loads(message)
                    message = b""

    def write_frame(self, data):
        size = bytes([len(data)]) if len(data) < 126 else b"\x7e" + len(data).to_bytes(2, "big")
        self.wfile.write(b"\x81" + size + data)

    def do_GET(self):
        """The Responses API on a WebSocket, where a request may hold only what is new."""
        if not self.headers["Upgrade"]:
            return super().do_GET()
        accept = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode())
        self.wfile.write(b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                         b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(accept.digest()))
        self.close_connection, items = True, []
        for body in self.messages():
            items = body["input"] = items * ("previous_response_id" in body) + body["input"]
            step, call_id = "", "warm"
            if body.get("generate", True):
                step, call_id = self.server.model.next_step(Request(
                    self.path, self.headers, body, time.monotonic(), *Responses.read(body)))
            text, call = (step.say, step) if isinstance(step, Call) else (step, None)
            self.stream([json.dumps(event) for event in Responses.events(text, call, call_id)],
                        self.write_frame)


class StreamingModel(AgentModel):
    """A reply with `cue` in it stays unfinished until has_arrived(); was_streamed says it did."""

    def __init__(self, cue):
        super().__init__(isolation.TEST_ADDRESS)
        self.cue, self.has_arrived, self.was_streamed = cue, None, False
        self.url = f"https://one.example:{self.port}"
        self.server.RequestHandlerClass = StreamingHandler
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*https.authority().issue(*https.NAMES))
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True,
                                                 do_handshake_on_connect=False)
