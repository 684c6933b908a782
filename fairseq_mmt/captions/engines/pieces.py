"""A converted translator's tokeniser."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

_FAST = "tokenizer.json"


def load_tokenizer(folder: Path) -> Any:
    """The folder's tokeniser. Only Marian and M2M100 need transformers, which is slow to import."""
    if (folder / _FAST).is_file():
        return _Fast(folder)
    import transformers

    return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


class _Fast:
    """A tokenizer.json, with the few attributes that we use of a tokeniser of transformers."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = tokenizer = Tokenizer.from_file(str(folder / _FAST))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.get_vocab = tokenizer.get_vocab
        added = tokenizer.get_added_tokens_decoder().values()
        self.all_special_tokens = [token.content for token in added if token.special]
        end = json.loads((folder / "tokenizer_config.json").read_bytes())["eos_token"]
        self.eos_token = end["content"] if isinstance(end, dict) else end

    def tokenize(self, text: str, verbose: bool = False) -> list[str]:
        return self._tokenizer.encode(text, add_special_tokens=False).tokens
