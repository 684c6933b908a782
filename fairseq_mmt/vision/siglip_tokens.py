"""SigLIP's tokens for ``extract``, by the int8 graph that the caption translator runs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_mmt.common.threads import workers_and_threads
from fairseq_mmt.vision.onnx_session import Session
from fairseq_mmt.vision.siglip_conversion import Tower, largest_outputs

_LEAST_COSINE = 0.9  # the tokens' mean, with the original's


def int8_tokens(vision: Any, probes: Tensor) -> Callable[[Tensor], Tensor] | None:
    """From normalised pixels, like ``probes``, to the last states. None if int8 spoils them."""
    with largest_outputs(vision) as largest:
        expected = vision(pixel_values=probes).last_hidden_state
    workers, threads = workers_and_threads()
    session = Session(Tower(largest).of_tokens(vision), threads)

    def tokens(pixels: Tensor) -> Tensor:
        with ThreadPoolExecutor(workers) as pool:
            states = pool.map(session.run, pixels.contiguous().numpy()[:, None])
            return torch.from_numpy(np.concatenate([*states]))

    agreement = torch.cosine_similarity(tokens(probes), expected, dim=-1).mean()
    return tokens if agreement >= _LEAST_COSINE else None
