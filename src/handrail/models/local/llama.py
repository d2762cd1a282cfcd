"""Converts a Llama or SmolLM3 model from safetensors to a quantized ONNX graph, one matrix in memory at a time."""

import json
import shutil
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from handrail.models.local.hub import announce, fetch, require_space
from handrail.models.local.quantize import BLOCK, quantize
from handrail.models.local.weights import Weights

_EMBEDDINGS = "model.embed_tokens.weight"
_CONTRIB = "com.microsoft"
_PAGE = 16384


def convert(repo: str, bits: int, folder: Path, shards: int = 1) -> None:
    """Fill `folder` with all that is needed to run the model."""
    weight_files = _weight_files(shards)
    files = fetch(repo, ["config.json", "tokenizer.json", *weight_files])
    config = json.loads(files["config.json"].read_bytes())
    weights = Weights(*(files[name] for name in weight_files))
    size = weights.count() * (bits + 2) // 8 + 3 * config["vocab_size"] * config["hidden_size"]
    require_space(folder.parent, size, f"convert {repo}")
    announce(f"Converting {repo} to {bits} bits. This happens once.")
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(files[name], folder / name)
    with (folder / "embeddings.f16").open("wb") as table:
        for rows in weights.in_pieces(_EMBEDDINGS):
            table.write(rows.astype("<f2").tobytes())
    with (folder / "weights.bin").open("wb") as data:
        (folder / "model.onnx").write_bytes(_Graph(config, weights, bits, data).build())


def _weight_files(shards: int) -> list[str]:
    if shards == 1:
        return ["model.safetensors"]
    return [f"model-{number:05}-of-{shards:05}.safetensors" for number in range(1, shards + 1)]


class _Graph:
    """Takes embedded tokens and the attention cache, and gives the logits of the last position.

    Methods take and return the names of values. The caller embeds tokens from a mapped file, so that the
    table takes no memory.
    """

    def __init__(self, config: dict[str, Any], weights: Weights, bits: int, data: BinaryIO) -> None:
        self._config, self._weights, self._bits, self._data = config, weights, bits, data
        self._head_size = config["hidden_size"] // config["num_attention_heads"]
        self._nodes: list[NodeProto] = []
        self._tensors = [numpy_helper.from_array(np.array([-1], np.int64), "last")]

    def build(self) -> bytes:
        layers = range(self._config["num_hidden_layers"])
        self._store_rotations()
        state = "embedded"
        for layer in layers:
            state = self._node("Add", state, self._attention(state, layer))
            if layer == layers[-1]:  # from here on, no other position bears on the result
                state = self._node("Gather", state, "last", axis=1)
            state = self._node("Add", state, self._feed_forward(state, layer))
        head = "lm_head.weight" if "lm_head.weight" in self._weights else _EMBEDDINGS
        # Rounding errors in the head go straight into the choice of token, so it keeps 8 bits.
        logits = self._linear(self._norm(state, "model.norm.weight"), [head], bits=8)
        self._nodes.append(helper.make_node("Identity", [logits], ["logits"]))

        value, real, whole = helper.make_tensor_value_info, TensorProto.FLOAT, TensorProto.INT32
        caches = [f"{kind}.{layer}" for layer in layers for kind in ("keys", "values")]
        cache_shape = [1, self._config["num_key_value_heads"], "capacity", self._head_size]
        inputs = [
            value("embedded", real, [1, "tokens", self._config["hidden_size"]]),
            value("last_position", whole, [1]),
            value("length", whole, []),
            *(value(f"past.{name}", real, cache_shape) for name in caches),
        ]
        outputs = [value("logits", real, None), *(value(f"present.{name}", real, None) for name in caches)]
        graph = helper.make_graph(self._nodes, "llama", inputs, outputs, self._tensors)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())

    def _attention(self, state: str, layer: int) -> str:
        prefix = f"model.layers.{layer}"
        normed = self._norm(state, f"{prefix}.input_layernorm.weight")
        qkv = self._linear(normed, [f"{prefix}.self_attn.{part}_proj.weight" for part in "qkv"])
        past = [f"past.keys.{layer}", f"past.values.{layer}"]
        attention = helper.make_node(
            "GroupQueryAttention",
            [qkv, "", "", *past, "last_position", "length", "cos", "sin"],
            [f"attended.{layer}", f"present.keys.{layer}", f"present.values.{layer}"],
            domain=_CONTRIB,
            num_heads=self._config["num_attention_heads"],
            kv_num_heads=self._config["num_key_value_heads"],
            do_rotary=self._rotates(layer),
        )
        self._nodes.append(attention)
        return self._linear(f"attended.{layer}", [f"{prefix}.self_attn.o_proj.weight"])

    def _rotates(self, layer: int) -> int:
        """SmolLM3 leaves positions out of some layers. Despite its name, the list has 1 for those that keep them."""
        layers = self._config.get("no_rope_layers")
        return int(layers[layer]) if layers else 1

    def _feed_forward(self, state: str, layer: int) -> str:
        prefix = f"model.layers.{layer}"
        normed = self._norm(state, f"{prefix}.post_attention_layernorm.weight")
        gate = self._linear(normed, [f"{prefix}.mlp.gate_proj.weight"])
        opened = self._node("QuickGelu", gate, domain=_CONTRIB, alpha=1.0)  # SiLU, in one step
        product = self._node("Mul", opened, self._linear(normed, [f"{prefix}.mlp.up_proj.weight"]))
        return self._linear(product, [f"{prefix}.mlp.down_proj.weight"])

    def _norm(self, state: str, weight: str) -> str:
        scale, epsilon = self._store(weight, self._weights[weight]), self._config["rms_norm_eps"]
        return self._node("SimplifiedLayerNormalization", state, scale, epsilon=epsilon)

    def _linear(self, state: str, matrices: list[str], bits: int | None = None) -> str:
        """Multiply by `matrices`, stacked into one."""
        bits = bits or self._bits
        pieces = [quantize(rows, bits) for name in matrices for rows in self._weights.in_pieces(name)]
        stored = [
            self._store(f"{matrices[0]}.{part}", np.concatenate([piece[index] for piece in pieces]))
            for index, part in enumerate(("levels", "scales", "zeros"))
        ]
        return self._node(
            "MatMulNBits",
            state,
            *stored,
            domain=_CONTRIB,
            N=sum(self._weights.shape(name)[0] for name in matrices),
            K=self._weights.shape(matrices[0])[1],
            bits=bits,
            block_size=BLOCK,
            accuracy_level=4,  # multiply in 8-bit integers
        )

    def _store_rotations(self) -> None:
        speeds = float(self._config["rope_theta"]) ** -(np.arange(0, self._head_size, 2) / self._head_size)
        angles = np.outer(np.arange(self._config["max_position_embeddings"]), speeds)
        self._store("cos", np.cos(angles).astype(np.float32))
        self._store("sin", np.sin(angles).astype(np.float32))

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}.{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _store(self, name: str, array: NDArray[Any]) -> str:
        self._data.write(bytes(-self._data.tell() % _PAGE))  # onnxruntime maps each tensor by itself
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        place = {"location": "weights.bin", "offset": self._data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(array).data)
        self._tensors.append(tensor)
        return name
