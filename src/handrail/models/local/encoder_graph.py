"""Builds the ONNX graph of a BERT or RoBERTa encoder and its head from the published weights.

The graph reads one sequence at a time: with no padding it needs no mask, and a score never depends on what
else was scored with it. Arithmetic stays in float32: 8-bit was either slower or moved the logits by up to 1.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from handrail.models.local.weights import Weights

_CONTRIB = "com.microsoft"


def build_encoder(config: dict[str, Any], weights: Weights, path: Path) -> None:
    """Write a graph from `tokens`, `positions` and `segments` to `logits`."""
    graph = _Graph(config, weights)
    states = graph.embed()
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"{graph.family}.encoder.layer.{number}")
    graph.nodes.append(helper.make_node("Identity", [graph.head(states)], ["logits"]))

    names = ("tokens", "positions", "segments")
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"]) for name in names]
    output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)],
        ir_version=9,
    )
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")


class _Graph:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self.config = config
        self.weights = weights
        self.family: str = config["model_type"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def embed(self) -> str:
        prefix = f"{self.family}.embeddings"
        rows = []
        for table, indexes in (("word", "tokens"), ("position", "positions"), ("token_type", "segments")):
            halved = self.weights[f"{prefix}.{table}_embeddings.weight"].astype(np.float16)
            rows.append(self.node("Cast", self.node("Gather", halved, indexes), to=TensorProto.FLOAT))
        return self.norm(self.node("Sum", *rows), prefix)

    def layer(self, states: str, prefix: str) -> str:
        parts = [self.dense(states, f"{prefix}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=heads)
        states = self.residual(attended, states, f"{prefix}.attention.output")
        widened = self.node("Gelu", self.dense(states, f"{prefix}.intermediate.dense"), domain=_CONTRIB)
        return self.residual(widened, states, f"{prefix}.output")

    def head(self, states: str) -> str:
        """A start and an end score for each token, or else the labels' scores for the whole sequence."""
        if "qa_outputs.weight" in self.weights:
            return self.dense(states, "qa_outputs")
        pool, score = {
            "bert": ("bert.pooler.dense", "classifier"),
            "roberta": ("classifier.dense", "classifier.out_proj"),
        }[self.family]
        first = self.node("Gather", states, np.array(0, np.int64), axis=1)
        return self.dense(self.node("Tanh", self.dense(first, pool)), score)

    def residual(self, change: str, states: str, prefix: str) -> str:
        return self.norm(self.node("Add", self.dense(change, f"{prefix}.dense"), states), prefix)

    def norm(self, states: str, prefix: str) -> str:
        scale, shift = (self.weights[f"{prefix}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.node("LayerNormalization", states, scale, shift, epsilon=self.config["layer_norm_eps"])

    def dense(self, states: str, prefix: str) -> str:
        product = self.node("MatMul", states, self.weights[f"{prefix}.weight"].T)
        return self.node("Add", product, self.weights[f"{prefix}.bias"])

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operation on named values and arrays, and give the name of its result."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name
