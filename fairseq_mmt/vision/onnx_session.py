"""Runs a graph that ``onnx_graph.py`` wrote."""

import os
from pathlib import Path

import numpy as np


class Session:
    def __init__(self, graph: Path | bytes, threads: int) -> None:
        # Read as the library starts. Without it, the library reports on its use over the network.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(self, inputs: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"inputs": inputs.astype(np.float32)})[0]
