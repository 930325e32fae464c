"""The stand-in for an agent's own model: a scripted, streaming server for the real clients.

`plan(prompt, *steps)` scripts the replies to a prompt. A request follows the plan whose prompt
comes last in its user messages, so a subagent and a later turn each have their own. A step is a
Call, a text, which ends the turn, or a function from the Request to either. `unplanned`, a text or
such a function, answers every other request.
"""

import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from support.model import Server


@dataclass
class Call:
    name: str
    arguments: object  # a string is a Responses custom tool's input
    say: str = ""  # text before the call
    extra: dict = field(default_factory=dict)  # more keys for a Responses item
    needs: str = ""  # until a request holds this text, `meanwhile` is called in its place
    meanwhile: object = None


@dataclass
class Request:
    path: str
    headers: object
    body: dict
    time: float
    words: list  # the texts of its user messages
    tools: list  # the names of the tools that it offers
    results: dict  # call id -> text

    @property
    def text(self):
        return json.dumps(self.body)

    @property
    def is_review(self):
        """Whether it comes from Codex's own auto-review."""
        return self.headers["x-openai-subagent"] == "guardian"


def flatten(content):
    if isinstance(content, list):
        return "\n".join(flatten(part) for part in content)
    return content.get("text", "") if isinstance(content, dict) else content or ""


def user_words(messages):
    return [flatten(item["content"]) for item in messages if item.get("role") == "user"]


class Messages:
    @staticmethod
    def read(body):
        blocks = [block for message in body["messages"] if isinstance(message["content"], list)
                  for block in message["content"]]
        return (user_words(body["messages"]), [tool["name"] for tool in body.get("tools", [])],
                {block["tool_use_id"]: flatten(block.get("content")) for block in blocks
                 if block["type"] == "tool_result"})

    @staticmethod
    def events(text, call, call_id):
        yield {"type": "message_start", "message": {
            "id": "msg_" + call_id, "type": "message", "role": "assistant", "model": "stand-in",
            "content": [], "stop_reason": None, "stop_sequence": None,
            "usage": {"input_tokens": 100, "output_tokens": 1}}}
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] * bool(text)
        if call:
            blocks.append((
                {"type": "tool_use", "id": call_id, "name": call.name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}))
        for index, (block, delta) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "usage": {"output_tokens": 10},
               "delta": {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}}
        yield {"type": "message_stop"}


class Responses:
    @staticmethod
    def read(body):
        items = body["input"]
        tools = [tool for holder in (body, *items) for tool in holder.get("tools") or []]
        return (user_words(items), [tool.get("name", tool["type"]) for tool in tools],
                {item.get("call_id"): flatten(item["output"]) for item in items
                 if item.get("type", "").endswith("call_output")})

    @staticmethod
    def events(text, call, call_id):
        yield {"type": "response.created", "response": {"id": "resp_" + call_id}}
        if text:
            yield {"type": "response.output_item.done", "item": {
                "type": "message", "id": "msg_" + call_id, "role": "assistant",
                "phase": "commentary" if call else "final_answer",
                "content": [{"type": "output_text", "text": text}]}}
        if call:
            form = ({"type": "custom_tool_call", "input": call.arguments}
                    if isinstance(call.arguments, str)
                    else {"type": "function_call", "arguments": json.dumps(call.arguments)})
            yield {"type": "response.output_item.done",
                   "item": {"call_id": call_id, "name": call.name, **form, **call.extra}}
        yield {"type": "response.completed", "response": {
            "id": "resp_" + call_id,
            "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}}


class Chat:
    @staticmethod
    def read(body):
        return (user_words(body["messages"]),
                [tool["function"]["name"] for tool in body.get("tools", [])],
                {message["tool_call_id"]: flatten(message["content"])
                 for message in body["messages"] if message["role"] == "tool"})

    @staticmethod
    def events(text, call, call_id):
        def chunk(delta, ending=None):
            return {"id": "chat_" + call_id, "object": "chat.completion.chunk", "created": 1,
                    "model": "m",
                    "choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}

        yield chunk({"role": "assistant", "content": text})
        if call:
            yield chunk({"tool_calls": [{
                "index": 0, "id": call_id, "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}]})
        yield {**chunk({}, "tool_calls" if call else "stop"),
               "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}


class Contents:
    """Google's generateContent."""

    @staticmethod
    def read(body):
        results = [part["functionResponse"] for item in body["contents"] for part in item["parts"]
                   if "functionResponse" in part]
        return ([flatten(item["parts"]) for item in body["contents"] if item["role"] == "user"],
                [tool["name"] for group in body.get("tools", [])
                 for tool in group.get("functionDeclarations", [])],
                {result["id"].split("__")[-1]: "\n".join(map(str, result["response"].values()))
                 for result in results})

    @staticmethod
    def events(text, call, call_id):
        parts = [{"text": text}] * bool(text)
        if call:
            parts.append({"functionCall": {"id": call_id, "name": call.name,
                                           "args": call.arguments}})
        yield {"candidates": [{"index": 0, "finishReason": "STOP",
                               "content": {"role": "model", "parts": parts}}],
               "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10,
                                 "totalTokenCount": 110}}


WIRES = {"messages": Messages, "responses": Responses, "completions": Chat,
         "streamGenerateContent": Contents}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def reply(self, code, kind="application/json", text=""):
        body = text.encode()
        self.send_response(code)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.reply(404)

    do_HEAD = do_GET

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wire = WIRES.get(self.path.split("?")[0].replace(":", "/").rsplit("/", 1)[-1])
        if not wire:
            self.reply(404)
            return
        request = Request(self.path, self.headers, body, time.monotonic(), *wire.read(body))
        step, call_id = self.server.model.next_step(request)
        text, call = (step.say, step) if isinstance(step, Call) else (step, None)
        stream = "".join((f"event: {event['type']}\n" if "type" in event else "")
                         + f"data: {json.dumps(event)}\n\n"
                         for event in wire.events(text, call, call_id))
        self.reply(200, "text/event-stream", stream + "data: [DONE]\n\n" * (wire is Chat))


class AgentModel:
    def __init__(self, address="127.0.0.1"):
        self.requests = []
        self.plans = {}
        self.unplanned = "Done."
        self.calls = {}  # call id -> step
        self.sent = {}  # id(step) -> when
        self.numbers = itertools.count(1)
        self.server = Server((address, 0), Handler)
        self.server.model = self
        self.port = self.server.server_port
        self.url = f"http://{address}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def plan(self, prompt, *steps):
        self.plans[prompt] = list(steps)

    def next_step(self, request):
        self.requests.append(request)
        prompts = [prompt for text in request.words for prompt in self.plans if prompt in text]
        # Codex asks for a title, or for a review, with a schema for the answer.
        planned = prompts and request.tools and "format" not in request.body.get("text", {})
        steps = self.plans[prompts[-1]] if planned else []
        waits = steps and isinstance(steps[0], Call) and steps[0].needs not in request.text
        step = steps[0].meanwhile if waits else steps.pop(0) if steps else self.unplanned
        step = step(request) if callable(step) else step
        call_id = f"call_{next(self.numbers)}"
        self.calls[call_id] = step
        self.sent[id(step)] = time.monotonic()
        return step, call_id

    def result(self, call):
        """What the client reported of a Call; None if it never did."""
        return next((text for request in self.requests for call_id, text in request.results.items()
                     if self.calls.get(call_id) is call), None)

    def heard(self, text):
        """Whether any request held the text, in a result or in added context."""
        return any(json.dumps(text)[1:-1] in request.text for request in self.requests)
