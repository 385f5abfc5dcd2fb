"""all-MiniLM-L6-v2, the usual vectorizer for `dspy.KNNFewShot`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


def sentence_embedder() -> Callable[[list[str]], Any]:
    settings = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    settings.padding = None
    tokenizer = settings.compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"), options)

    def embed(text: str) -> Any:
        ids = np.array([tokenizer.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = model.run(None, feed)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    return lambda texts: np.array([embed(text) for text in texts])
