"""Opens the part of a data-bin that stock fairseq reads, after checking it against the rest."""

from pathlib import Path

from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.data.indexed_dataset import MMapIndexedDataset
from fairseq.tasks.translation import TranslationConfig

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.databin import DataBin


def load_token_files(
    cfg: TranslationConfig,
    databin: DataBin | None,
    split: str,
    source_words: Dictionary,
    target_words: Dictionary,
) -> LanguagePairDataset:
    def load(name: str, lang: str) -> MMapIndexedDataset | None:
        stem = f"{name}.{cfg.source_lang}-{cfg.target_lang}.{lang}"
        if databin and name == split:
            if lang == cfg.target_lang and not databin.split_entry(split).has_target:
                return None
            databin.split_entry(split)
            databin.checked(f"{stem}.bin")
            databin.checked(f"{stem}.idx")
        path = str(Path(cfg.data, stem))
        return MMapIndexedDataset(path) if MMapIndexedDataset.exists(path) else None

    if split == cfg.train_subset and load(f"{split}1", cfg.source_lang) is not None:
        raise InputError(
            f"{cfg.data} holds {split}1 beside {split}, and multimodal_translation does not join "
            "shards. Prepare the corpus as one."
        )
    source, target = load(split, cfg.source_lang), load(split, cfg.target_lang)
    if source is None:
        raise InputError(f'{cfg.data} has no split "{split}". Check the name.')
    return LanguagePairDataset(
        source,
        source.sizes,
        source_words,
        target,
        None if target is None else target.sizes,
        target_words,
        left_pad_source=False,
        pad_to_multiple=cfg.required_seq_len_multiple,
    )
