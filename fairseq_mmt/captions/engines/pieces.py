"""A converted translator's tokeniser."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

_FAST = "tokenizer.json"


def load_tokenizer(folder: Path) -> Any:
    """transformers takes seconds to import, and only Marian and M2M100 need it."""
    if (folder / _FAST).is_file():
        return _Fast(folder)
    import transformers

    return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


class _Fast:
    """As much of a tokeniser of transformers as we use."""

    def __init__(self, folder: Path) -> None:
        self._own = own = Tokenizer.from_file(str(folder / _FAST))
        own.no_truncation()
        own.no_padding()
        self.get_vocab = own.get_vocab
        added = own.get_added_tokens_decoder().values()
        self.all_special_tokens = [each.content for each in added if each.special]
        end = json.loads((folder / "tokenizer_config.json").read_bytes())["eos_token"]
        self.eos_token = end["content"] if isinstance(end, dict) else end

    def tokenize(self, text: str, verbose: bool = False) -> list[str]:
        return self._own.encode(text, add_special_tokens=False).tokens
