"""Loopback servers that speak each provider's wire format, and refuse the histories that it would refuse."""

import base64
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"
HANG = "hang"


@dataclass
class Say:
    """A reply of 11 input and 7 output tokens. `end` is `stop`, `cut` or `blocked`."""

    text: str = ""
    calls: list = field(default_factory=list)
    end: str = "stop"
    signed: str = ""
    breaks: str = ""
    """How its stream ends early: `dropped`, `closed` or `error`."""


@dataclass
class Raw:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    events: list
    breaks: str = ""


class Reader:
    """A listener that keeps what it is told."""

    RESET = None

    def __init__(self):
        self.updates = []

    def text(self, delta):
        self.updates.append(delta)

    def reset(self):
        self.updates.append(self.RESET)

    @property
    def text_ever(self):
        return "".join(filter(None, self.updates))


class Gemini:
    model, variables, base = "gemini:gemini-3.5-flash", ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"), ""
    path = "/v1/models/gemini-3.5-flash:generateContent"

    def reply(self, say, number):
        parts = [{"text": say.text}] if say.text else []
        parts += [{"functionCall": {"name": name, "args": given}} for name, given in say.calls]
        if say.signed:
            parts[0]["thoughtSignature"] = say.signed
        reason = {"stop": "STOP", "cut": "MAX_TOKENS", "blocked": "SAFETY"}[say.end]
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
            "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 4, "thoughtsTokenCount": 3},
            "modelVersion": "gemini-3.5-flash",
        }

    def events(self, reply):
        [candidate] = reply["candidates"]
        for part in candidate["content"]["parts"]:
            for piece in [part | {"text": text} for text in _pieces(part.get("text"))] or [part]:
                yield {"candidates": [{"content": {"role": "model", "parts": [piece]}}]}
        yield reply | {"candidates": [candidate | {"content": {"role": "model", "parts": [{"text": ""}]}}]}

    def exchanges(self, body):
        assert not (body.get("tools") and self.schema(body)), "tools with a schema"
        for content in body["contents"]:
            called = [part for part in content["parts"] if "functionCall" in part]
            assert not called or called[0].get("thoughtSignature"), "a call without a thought signature"
            answers = [
                part["functionResponse"]["name"] for part in content["parts"] if "functionResponse" in part
            ]
            yield [part["functionCall"]["name"] for part in called], answers

    def schema(self, body):
        return body["generationConfig"].get("responseJsonSchema")


class Chat:
    model, variables, base = "openai:gpt-4o", ("OPENAI_BASE_URL", "OPENAI_API_KEY"), "/v1"
    path = "/v1/chat/completions"

    def reply(self, say, number):
        message = {"role": "assistant", "content": say.text or None}
        if say.signed:
            message["reasoning"] = say.signed
        if say.calls:
            message["tool_calls"] = [
                {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": _text(given)}}
                for n, (name, given) in enumerate(say.calls)
            ]
        reasons = {
            "stop": "tool_calls" if say.calls else "stop",
            "cut": "length",
            "blocked": "content_filter",
        }
        return {
            "id": f"chatcmpl-{number}",
            "object": "chat.completion",
            "created": 1,
            "model": "gpt-4o-2024-08-06",
            "choices": [{"index": 0, "message": message, "finish_reason": reasons[say.end]}],
            "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18},
        }

    def events(self, reply):
        [choice] = reply["choices"]
        message = choice["message"]
        deltas = [{"role": "assistant"} | {key: message[key] for key in message if "reasoning" in key}]
        deltas += [{"content": piece} for piece in _pieces(message["content"])]
        for index, call in enumerate(message.get("tool_calls", ())):
            opening = call | {"function": call["function"] | {"arguments": ""}}
            rest = [{"function": {"arguments": piece}} for piece in _pieces(call["function"]["arguments"])]
            deltas += [{"tool_calls": [part | {"index": index}]} for part in [opening, *rest]]
        chunk = reply | {"object": "chat.completion.chunk", "usage": None}
        for delta in deltas:
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        yield chunk | {"choices": [], "usage": reply["usage"]}

    def exchanges(self, body):
        for message in body["messages"]:
            answers = [message["tool_call_id"]] if message["role"] == "tool" else []
            yield [call["id"] for call in message.get("tool_calls", ())], answers

    def schema(self, body):
        return body.get("response_format", {}).get("json_schema", {}).get("schema")


class Ollama(Chat):
    model, variables, base = "ollama:llama3.2:3b", ("OLLAMA_HOST", "OLLAMA_API_KEY"), ""


class Vllm(Chat):
    model, variables = "vllm:Qwen/Qwen3-8B", ("VLLM_BASE_URL", "VLLM_API_KEY")


class Azure(Chat):
    model, variables, base = "azure:gpt-4o", ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"), ""
    path = "/openai/v1/chat/completions"


class OpenRouter(Chat):
    model, variables = "openrouter:openai/gpt-4o", ("OPENROUTER_BASE_URL", "OPENROUTER_API_KEY")

    def reply(self, say, number):
        reply = super().reply(say, number) | {"provider": "OpenAI"}
        reply["usage"]["cost"] = 0.125
        message = reply["choices"][0]["message"]
        if message.pop("reasoning", None):
            detail = {"type": "reasoning.encrypted", "data": say.signed, "format": "unknown", "index": 0}
            message["reasoning_details"] = [detail]
        return reply


class Responses(Chat):
    model, path = "openai-responses:gpt-6.1-sol", "/v1/responses"

    def reply(self, say, number):
        output = []
        if say.signed:
            output.append(
                {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": say.signed}
            )
        if say.text:
            content = [{"type": "output_text", "text": say.text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
            output.append(message | {"content": content})
        for n, (name, given) in enumerate(say.calls):
            ids = {"id": f"fc_{number}_{n}", "call_id": f"call_{number}_{n}"}
            output.append({"type": "function_call", "name": name, "arguments": _text(given)} | ids)
        reason = {"cut": "max_output_tokens", "blocked": "content_filter"}.get(say.end)
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "model": "gpt-6.1-sol",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18},
        }

    def events(self, reply):
        yield {
            "type": "response.created",
            "response": reply | {"status": "in_progress", "output": [], "usage": None},
        }
        for index, item in enumerate(reply["output"]):
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            emptied = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
            yield {"type": "response.output_item.added", "item": item | emptied, **place}
            for piece in _pieces(item.get("arguments")):
                yield {"type": "response.function_call_arguments.delta", "delta": piece, **place}
            for piece in _pieces(item["content"][0]["text"] if "content" in item else ""):
                yield {"type": "response.output_text.delta", "delta": piece, "logprobs": [], **place}
            yield {"type": "response.output_item.done", "item": item, **place}
        yield {"type": f"response.{reply['status']}", "response": reply}

    def exchanges(self, body):
        assert body["store"] is False, "the provider was left to store the conversation"
        for item in body["input"]:
            kind = item.get("type")
            yield (
                [item["call_id"]] if kind == "function_call" else [],
                [item["call_id"]] if kind == "function_call_output" else [],
            )

    def schema(self, body):
        return body.get("text", {}).get("format", {}).get("schema")


class Anthropic:
    model, variables, base = "anthropic:claude-sonnet-5-5", ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"), ""
    path = "/v1/messages"

    def reply(self, say, number):
        content = [{"type": "thinking", "thinking": "Hm.", "signature": say.signed}] if say.signed else []
        content += [{"type": "text", "text": say.text}] if say.text else []
        for n, (name, given) in enumerate(say.calls):
            content.append({"type": "tool_use", "id": f"toolu_{number}_{n}", "name": name, "input": given})
        reasons = {"stop": "tool_use" if say.calls else "end_turn", "cut": "max_tokens", "blocked": "refusal"}
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": "claude-sonnet-5-5",
            "content": content,
            "stop_reason": reasons[say.end],
            "usage": {"input_tokens": 11, "output_tokens": 7},
        }

    def events(self, reply):
        opening = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": reply | opening}
        for index, block in enumerate(reply["content"]):
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block.get("text"))]
            emptied = {"text": ""} if deltas else {}
            if "input" in block:
                pieces, emptied = _pieces(json.dumps(block["input"])), {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reply["stop_reason"]},
            "usage": reply["usage"],
        }
        yield {"type": "message_stop"}

    def exchanges(self, body):
        for message in body["messages"]:
            blocks = message["content"]
            assert blocks and all(block.get("text") != "" for block in blocks), "empty content"
            answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            yield [block["id"] for block in blocks if block["type"] == "tool_use"], answers

    def schema(self, body):
        return body.get("output_config", {}).get("format", {}).get("schema")


WIRES = [Gemini(), Chat(), Responses(), Anthropic(), Ollama(), OpenRouter(), Azure(), Vllm()]


def signature(wire):
    return base64.b64encode(f"thoughts of {wire.model}".ljust(48).encode()).decode()


def _pieces(text):
    return [text[start : start + 4] for start in range(0, len(text or ""), 4)]


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class Server(ThreadingHTTPServer):
    """Gives `script` in order, repeating its last entry. `bodies` and `headers` list what it was sent."""

    request_queue_size = 64

    def __init__(self, wire, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.wire, self.script, self.bodies, self.headers = wire, list(script), [], []
        self.url = f"http://127.0.0.1:{self.server_port}{wire.base}"
        self.lock, self.stopping = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def answer(self, path, headers, body):
        with self.lock:
            self.bodies.append(body)
            self.headers.append(headers)
            number = len(self.bodies)
        entry = self.script[min(number, len(self.script)) - 1]
        try:
            self._check(path, body)
        except AssertionError as error:
            return Raw(400, {"error": {"message": f"refused: {error}"}})
        if not isinstance(entry, Say):
            return entry
        reply = self.wire.reply(entry, number)
        if body.get("stream") or ":stream" in path:
            return Stream(list(self.wire.events(reply)), entry.breaks)
        return Raw(200, reply)

    def _check(self, path, body):
        path = path.partition("?")[0].replace("/v1beta/", "/v1/").replace(":streamGenerate", ":generate")
        assert path == self.wire.path, path
        assert (self.wire.schema(body) or {"type": "object"}).get("type") == "object", "not an object"
        owed = []
        for called, answers in self.wire.exchanges(body):
            assert called or answers or not owed, "a call without its result"
            for answer in answers:
                assert answer in owed, "a result without its call"
                owed.remove(answer)
            owed += called
        assert not owed, "a call without its result"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        raw = self.server.answer(self.path, str(self.headers), body)
        if raw == HANG:
            self.server.stopping.wait()
        if isinstance(raw, Stream):
            self._stream(raw)
        if not isinstance(raw, Raw):
            self.close_connection = True
            return
        content = raw.body or {"error": {"code": raw.status, "message": "Not now"}}
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(ConnectionError):
            self.send_response(raw.status)
            for name, value in (
                {"Content-Type": "application/json", "Content-Length": len(data)} | raw.headers
            ).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def _stream(self, stream):
        events = stream.events[: len(stream.events) // 2] if stream.breaks else stream.events
        if stream.breaks == "error":
            error = {"type": "overloaded_error", "code": 503, "message": "Overloaded"}
            events.append({"type": "error", "error": error})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = f"{name}data: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if stream.breaks != "dropped":
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
