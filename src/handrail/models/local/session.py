"""Opens ONNX graphs, all alike: no telemetry, no more threads than cores, no CPU when idle."""

import os
from pathlib import Path
from typing import Any

from handrail import forks
from handrail.protocol.errors import ModelError


def open_session(graph: Path) -> Any:
    """An `onnxruntime.InferenceSession` on the CPU."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _usable_cores()
    options.log_severity_level = 4  # failures are raised, and need not be printed too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Rearranging the weights is most of a load. A release that does not know this key ignores it.
    options.add_session_config_entry("session.prepack.enable_parallel", "1")
    try:
        session = onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        reason = str(error).strip().partition("\n")[0]
        folder = graph.resolve().parent  # a download is only a link to its content
        raise ModelError(
            f"Cannot load the model in {folder}. If it is damaged, delete that folder. ({reason})"
        ) from error
    return forks.never_finalised_in_child(session)


def _usable_cores() -> int:
    """The cores that this process may run on, which in a container can be far fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
