"""First use: empty caches, and a tiny model on a loopback stand-in for the hub.

The hub's client reads its address on import, so whatever downloads runs in a process of its own.
"""

import errno
import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from handrail import ModelError, ModelRequest, load_model
from handrail.models.local import chat, encoders, hub, llama
from handrail.models.local.network import Network
from handrail.models.local.prompt import smollm3_turns
from handrail.models.local.weights import Weights

CONFIG = {
    "hidden_size": 96,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "max_position_embeddings": 320,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000,
    "vocab_size": 259,
    "eos_token_id": 2,
}
ASK = """
import sys
from handrail import ModelError, ModelRequest, load_model
try:
    request = ModelRequest([{"role": "user", "content": "Hi"}], 20, {"const": {"ok": True}})
    print(load_model("local:small").generate(request).text)
except ModelError as error:
    sys.exit(str(error))
"""
FETCH = """
import sys
from handrail import ModelError
from handrail.models.local import hub
try:
    print(list(hub.fetch("HuggingFaceTB/SmolLM2-360M-Instruct", ["config.json", "model.safetensors"])))
except ModelError as error:
    sys.exit(str(error))
"""
HI = [{"role": "user", "content": "Hi"}]
ANSWER = '{"ok": true}\n'


def safetensors(tensors, dtype="F32"):
    header, data = {"__metadata__": {}}, b""
    for name, tensor in tensors.items():
        stored = {"F32": tensor, "F16": tensor.astype("<f2"), "BF16": tensor.view("<u2")[..., 1::2]}[dtype]
        offsets = [len(data), len(data) + stored.nbytes]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": offsets}
        data += stored.tobytes()
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


@pytest.fixture(scope="module")
def tensors():
    random = np.random.default_rng(0)
    made = {"embed_tokens": random.normal(size=(259, 96)), "norm": random.uniform(0.5, 1.5, 96)}
    shapes = {"self_attn.q": (96, 96), "self_attn.k": (32, 96), "self_attn.v": (32, 96)}
    shapes |= {"self_attn.o": (96, 96), "mlp.gate": (160, 96), "mlp.up": (160, 96), "mlp.down": (96, 160)}
    for layer in range(2):
        for name, shape in shapes.items():
            made[f"layers.{layer}.{name}_proj"] = random.normal(0, 0.13, shape)
        for name in ("input", "post_attention"):
            made[f"layers.{layer}.{name}_layernorm"] = random.uniform(0.5, 1.5, 96)
    return {f"model.{name}.weight": tensor.astype(np.float32) for name, tensor in made.items()}


@pytest.fixture(scope="module")
def files(tensors):
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    vocabulary = special + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(vocabulary)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    return {
        "config.json": json.dumps(CONFIG).encode(),
        "tokenizer.json": tokenizer.to_str().encode(),
        "model.safetensors": safetensors(tensors),
    }


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        revision, name = Path(self.path).parts[-2:]
        content = self.server.files.get(name) if revision == "main" or self.server.has_commits else None
        self.send_response(403 if content is None else 200)
        self.send_header("X-Repo-Commit", "a" * 40 if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", self.server.claimed_size or len(content or b""))
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(files):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files, server.requests, server.claimed_size = dict(files), [], None
        server.has_commits = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return hub.paths.model_cache()


@pytest.fixture
def start(cache, tmp_path, server):
    def start(script=ASK, port=server.server_port):
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://127.0.0.1:{port}"}
        pipe = subprocess.PIPE
        return subprocess.Popen([sys.executable, "-c", script], env=env, stdout=pipe, stderr=pipe, text=True)

    return start


@pytest.fixture
def downloaded(cache, tmp_path, monkeypatch):
    """Gives the local models these files in place of a download, in this process."""

    def put(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)

    monkeypatch.setattr(llama, "fetch", lambda _, names: {name: tmp_path / name for name in names})
    monkeypatch.setattr(chat, "_engines", {})
    return put


def revisions(server):
    return {Path(path).parts[-2] for method, path in server.requests if method == "GET"}


def failure(process):
    output, errors = process.communicate()
    assert (process.returncode, output) == (1, "")
    assert "Traceback" not in errors
    return errors.splitlines()


def folders(cache):
    return [path.name for path in cache.iterdir() if path.is_dir()]


def test_two_first_runs_convert_once_and_later_runs_need_no_download(start, server, cache, tmp_path):
    results = [process.communicate() for process in [start(), start()]]
    assert [output for output, _ in results] == [ANSWER, ANSWER]
    errors = "".join(errors for _, errors in results)
    assert errors.count("Downloading HuggingFaceTB/SmolLM2-360M-Instruct (1 MB)") == 1
    assert errors.count("Converting") == 1
    assert len(folders(cache)) == 1
    assert revisions(server) == {"a10cc1512eabd3dde888204e902eca88bddb4951"}
    assert "its latest files are used" not in errors

    shutil.rmtree(tmp_path / "hub")
    server.requests.clear()
    assert start().communicate() == (ANSWER, "")
    assert server.requests == []


def test_the_latest_files_are_downloaded_if_the_hub_lacks_the_pinned_commit(start, server):
    server.has_commits = False
    output, errors = start(FETCH).communicate()
    assert (output, revisions(server)) == ("['config.json', 'model.safetensors']\n", {"main"})
    assert "its latest files are used" in errors


def test_the_large_model_comes_in_shards_and_its_calls_are_held_to_the_tools(downloaded, files, tensors):
    tokenizer = Tokenizer.from_str(files["tokenizer.json"].decode())
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    config = CONFIG | {"model_type": "smollm3", "vocab_size": 263, "max_position_embeddings": 2048}
    table = np.resize(tensors["model.embed_tokens.weight"], (263, 96))
    shards = {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": tokenizer.to_str().encode(),
        "model-00001-of-00002.safetensors": safetensors({"model.embed_tokens.weight": table}),
        "model-00002-of-00002.safetensors": safetensors(dict(list(tensors.items())[1:])),
    }
    downloaded(shards)
    answer = {"type": "object", "properties": {"answer": {"const": 7}}, "required": ["answer"]}
    tools = [{"name": "final_answer", "description": "End.", "parameters": answer}]
    whole, cut = (load_model("local:large").generate(ModelRequest(HI, cap, None, tools)) for cap in (70, 20))
    assert whole.tool_calls == [{"id": "call_0", "name": "final_answer", "arguments": {"answer": 7}}]
    assert (whole.text, whole.cut_off) == ("", False)
    assert (cut.text, cut.tool_calls, cut.cut_off) == ("", [], True)


def test_the_large_model_is_shown_a_colleagues_handoff_as_a_note_and_a_failed_one_as_a_call():
    def handoff(target, result):
        call = {"id": target, "name": f"transfer_to_{target}", "arguments": {"reason": "a refund"}}
        return [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": result, "tool_call_id": target, "name": call["name"]},
        ]

    failed = handoff("legal", "Error: there is no such tool.")
    done = handoff("billing", "Handed over. From here on you are billing.")
    *_, call, error, note, _reply = smollm3_turns(ModelRequest([*HI, *failed, *done], 20))
    assert "transfer_to_legal" in call.text and "no such tool" in error.text
    assert (note.role, note.text) == ("user", "Note from a colleague: a refund")


def test_a_killed_conversion_is_redone_from_the_cached_download(start, server, cache):
    die_midway = "import os, handrail.models.local.llama as m; m.quantize = lambda *_: os._exit(9)"
    start(die_midway + ASK).communicate()
    assert [name.endswith(".partial") for name in folders(cache)] == [True]
    server.requests.clear()
    assert start().communicate()[0] == ANSWER
    assert [name.endswith(".partial") for name in folders(cache)] == [False]
    assert server.requests == []


def test_no_network_is_one_line(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        [line] = failure(start(FETCH, port=closed.getsockname()[1]))
    assert "connection to 127.0.0.1 failed" in line


def test_a_refused_download_is_one_line(start, server):
    server.files.clear()
    [line] = failure(start(FETCH))
    assert "status 403" in line


def test_a_download_too_large_for_the_disk_is_not_started(start, server):
    server.claimed_size = 10**15
    [line] = failure(start(FETCH))
    assert "Not enough disk space" in line
    assert {method for method, _ in server.requests} == {"HEAD"}


def test_a_write_that_fails_during_the_download_names_its_cause(start, cache):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    assert f"Instruct: {os.strerror(errno.EFBIG)} in " in failure(start(limit + ASK))[-1]
    assert folders(cache) == []


def test_a_disk_that_fills_during_conversion_leaves_nothing(cache):
    def build(folder):
        (folder / "half").write_text("written")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(ModelError, match="No space left on device"):
        hub.convert_once("tiny", 1, build)
    assert folders(cache) == []


@pytest.mark.parametrize("file", ["weights.bin", "embeddings.f16", "tokenizer.json"])
def test_a_damaged_conversion_says_what_to_delete(downloaded, files, cache, capfd, file):
    downloaded(files)
    load_model("local:small").prepare()
    chat._engines.clear()  # as in a new process
    capfd.readouterr()
    [damaged] = cache.glob(f"*/{file}")
    os.truncate(damaged, 100)
    with pytest.raises(ModelError, match=r"[Dd]elete") as caught:
        load_model("local:small").prepare()
    [line] = str(caught.value).splitlines()
    assert str(damaged.parent) in line
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json"])
def test_a_damaged_encoder_says_what_to_delete(cache, files, file):
    (folder := cache / "tiny-v1").mkdir(parents=True)
    (folder / "config.json").write_text('{"model_type": "bert"}')
    (folder / "tokenizer.json").write_bytes(files["tokenizer.json"])
    os.truncate(folder / file, 10)
    with pytest.raises(ModelError, match="tiny-v1 is damaged"):
        encoders.PairEncoder("tiny").prepare()


def test_making_a_model_loads_no_model_library(start):
    script = """
import sys
from handrail.models.local import chat, embedding
chat.LocalModel(), embedding.Embedder()
print(sys.modules.keys() & {"numpy", "onnx", "onnxruntime", "tokenizers", "llguidance", "huggingface_hub"})
"""
    assert start(script).communicate() == ("set()\n", "")


@pytest.mark.parametrize("dtype", ["F32", "F16", "BF16"])
def test_weights_are_read_in_each_precision(tmp_path, dtype):
    tensor = np.array([[1, -2.5], [0.125, 96]], np.float32)
    (tmp_path / "weights").write_bytes(safetensors({"first": -tensor, "second": tensor}, dtype))
    assert Weights(tmp_path / "weights")["second"].tolist() == tensor.tolist()


@pytest.mark.parametrize("length", [0, 5, 50, -1])
def test_cut_off_weights_are_refused(tmp_path, files, length):
    (tmp_path / "weights").write_bytes(files["model.safetensors"][:length])
    with pytest.raises(ModelError, match="damaged"):
        Weights(tmp_path / "weights")


def reference_logits(weights, config, tokens):
    """Llama's forward pass in plain NumPy, unquantized and uncached, for every position."""
    heads, count = config["num_attention_heads"], len(tokens)
    size = config["hidden_size"] // heads
    angles = np.outer(range(count), config["rope_theta"] ** (-np.arange(0, size, 2) / size))

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[name]

    def split(x):
        x = x.reshape(count, -1, size).transpose(1, 0, 2)
        return x.repeat(heads // len(x), axis=0)

    def rotate(x):
        turned = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], -1).astype(np.float32)

    x = weights["model.embed_tokens.weight"][tokens]
    for index, rotates in enumerate(config["no_rope_layers"]):
        layer = f"model.layers.{index}"
        normed = norm(x, f"{layer}.input_layernorm.weight")
        q, k, v = (split(normed @ weights[f"{layer}.self_attn.{p}_proj.weight"].T) for p in "qkv")
        if rotates:
            q, k = rotate(q), rotate(k)
        scores = np.where(np.tri(count), q @ k.transpose(0, 2, 1) / size**0.5, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        attended = (shares / shares.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(count, -1)
        x = x + attended @ weights[f"{layer}.self_attn.o_proj.weight"].T
        normed = norm(x, f"{layer}.post_attention_layernorm.weight")
        gate, up = (normed @ weights[f"{layer}.mlp.{p}_proj.weight"].T for p in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[f"{layer}.mlp.down_proj.weight"].T
    return norm(x, "model.norm.weight") @ weights["model.embed_tokens.weight"].T


@pytest.mark.parametrize(("bits", "least"), [(8, 0.998), (4, 0.9)])
def test_the_graph_agrees_with_a_plain_forward_pass(tmp_path, monkeypatch, files, tensors, bits, least):
    config = CONFIG | {"no_rope_layers": [1, 0]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer.json").write_bytes(files["tokenizer.json"])
    for shard in (1, 2):
        half = dict(list(tensors.items())[shard - 1 :: 2])
        (tmp_path / f"model-0000{shard}-of-00002.safetensors").write_bytes(safetensors(half))
    monkeypatch.setattr(llama, "fetch", lambda _, names: {name: tmp_path / name for name in names})
    (folder := tmp_path / "converted").mkdir()
    llama.convert("tiny", bits, folder, shards=2)
    network = Network(folder, CONFIG)
    tokens = np.random.default_rng(1).integers(259, size=300).tolist()
    expected = reference_logits(tensors, config, tokens)

    # Several batches, a lone token, a cache that grows, and one that is cut back to a shared prefix.
    found = {250: network.start(tokens[:250]), 251: network.feed(tokens[250:251])}
    found |= {300: network.feed(tokens[251:]), 40: network.start(tokens[:40])}
    for length, logits in found.items():
        assert np.corrcoef(logits, expected[length - 1])[0, 1] > least
