"""Published weights, from the Hugging Face hub or its local cache."""

from __future__ import annotations

from torch import Tensor


def download_weights(repository: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download(repository, "model.safetensors"))
