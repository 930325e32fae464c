"""What each wire API demands of a request, and how it shapes a reply."""

ANSWER_FIELDS = ["risk", "authorization", "outcome", "reason"]


def check_common(request, schema):
    assert request.headers["Content-Type"] == "application/json"
    assert isinstance(request.body["model"], str)
    assert not {"temperature", "top_p", "top_k", "stop", "tools", "stream"} & set(request.body)
    assert schema["additionalProperties"] is False
    assert schema["required"] == list(schema["properties"]) == ANSWER_FIELDS


class Chat:
    @staticmethod
    def read(request):
        form = request.body["response_format"]
        assert form["type"] == "json_schema" and form["json_schema"]["strict"] is True
        assert form["json_schema"]["name"]
        check_common(request, form["json_schema"]["schema"])
        assert len({"max_tokens", "max_completion_tokens"} & set(request.body)) == 1
        system, user = request.body["messages"]
        assert (system["role"], user["role"]) == ("system", "user")
        return system["content"], user["content"]

    @staticmethod
    def reply(text, ending):
        message = {"role": "assistant", "content": text, "refusal": None}
        if ending == "refusal":
            message.update(content=None, refusal=text)
        return {"choices": [{"index": 0, "message": message,
                             "finish_reason": "length" if ending == "cut" else "stop"}],
                "usage": {"prompt_tokens": 1900, "completion_tokens": 40,
                          "prompt_tokens_details": {"cached_tokens": 1500}}}


class Responses:
    @staticmethod
    def read(request):
        form = request.body["text"]["format"]
        assert form["type"] == "json_schema" and form["strict"] is True and form["name"]
        check_common(request, form["schema"])
        assert request.body["store"] is False and request.body["max_output_tokens"] > 0
        (user,) = request.body["input"]
        assert user["role"] == "user"
        return request.body["instructions"], user["content"]

    @staticmethod
    def reply(text, ending):
        def message(phase, part):
            return {"type": "message", "role": "assistant", "phase": phase, "content": [part]}

        part = ({"type": "refusal", "refusal": text} if ending == "refusal"
                else {"type": "output_text", "text": text})
        return {"status": "incomplete" if ending == "cut" else "completed", "error": None,
                "incomplete_details": {"reason": "max_output_tokens"} if ending == "cut" else None,
                "output": [{"type": "reasoning", "summary": []},
                           message("commentary", {"type": "output_text", "text": "Looking."}),
                           message("final_answer", part)],
                "usage": {"input_tokens": 1900, "output_tokens": 40,
                          "input_tokens_details": {"cached_tokens": 1500}}}


class Messages:
    @staticmethod
    def read(request):
        form = request.body["output_config"]["format"]
        assert form["type"] == "json_schema"
        check_common(request, form["schema"])
        assert request.headers["anthropic-version"] and request.body["max_tokens"] > 0
        (user,) = request.body["messages"]
        blocks = request.body["system"] + user["content"]
        assert user["role"] == "user" and all(block["text"].strip() for block in blocks)
        assert 1 <= sum("cache_control" in block for block in blocks) <= 4
        return tuple("".join(block["text"] for block in part)
                     for part in (request.body["system"], user["content"]))

    @staticmethod
    def reply(text, ending):
        return {"type": "message", "role": "assistant",
                "content": [{"type": "thinking", "thinking": "Looking.", "signature": "x"},
                            {"type": "text", "text": text}],
                "stop_reason": {"cut": "max_tokens", "refusal": "refusal"}.get(ending, "end_turn"),
                "usage": {"input_tokens": 300, "cache_read_input_tokens": 1500,
                          "cache_creation_input_tokens": 100, "output_tokens": 40}}


BY_NAME = {"completions": Chat, "responses": Responses, "messages": Messages}
