"""An MCP server on stdio with one tool, ping, which appends its text to the file in argv[1]."""

import json
import sys

PING = {"name": "ping", "description": "Records a text.",
        "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}}


def answer(method, params):
    if method == "initialize":
        return {"result": {"protocolVersion": params["protocolVersion"],
                           "capabilities": {"tools": {}},
                           "serverInfo": {"name": "demo", "version": "1"}}}
    if method == "tools/list":
        return {"result": {"tools": [PING]}}
    if method == "tools/call":
        with open(sys.argv[1], "a") as record:
            print(params["arguments"]["text"], file=record)
        return {"result": {"content": [{"type": "text", "text": "pong"}]}}
    return {"error": {"code": -32601, "message": "no such method"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"],
                          **answer(request["method"], request.get("params"))}), flush=True)
