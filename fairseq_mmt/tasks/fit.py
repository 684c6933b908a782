"""Says, by the setting that differs, why a checkpoint does not fit a data-bin."""

from collections.abc import Mapping

from fairseq_mmt.common.checkpoints import NETWORKS_KEY, TEXT_KEY
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.input_arrays import NETWORK_FOR, SplitTables, feature_kinds
from fairseq_mmt.models.base import MultimodalModel
from fairseq_mmt.models.inputs import Input
from fairseq_mmt.text.codec import TextCodec
from fairseq_mmt.text.subwords import is_piece
from fairseq_mmt.vision.identity import NetworkIdentity

_NEW_TEXT = (
    "To translate new text, add it to the model's own data-bin with fairseq-mmt add-split. To "
    "fine-tune on it, run fairseq-mmt prepare with --like and that data-bin."
)
_SAME_DICTIONARIES = (
    "Run fairseq-preprocess with --srcdict and --tgtdict of the data-bin that it was trained on."
)
_OR_AFRESH = " To train a new model, choose another --save-dir."
_FIXES = {
    "choices": "Run fairseq-mmt choices as it was run for that training.",
    "word vectors": "Run fairseq-mmt vectors with the file that the model was trained with.",
    "pretrained weights": "Name the model that was fine-tuned with --base-model, or for "
    """fairseq-generate with --model-overrides "{'base_model': 'NAME'}".""",
}


def made_with(tables: SplitTables, input_: Input, is_trained: bool) -> dict[str, str]:
    """Fingerprints of an input's tables, with "none" for features that a trained model lacks."""
    fingerprints: dict[str, str] = {}
    databin = tables.databin
    for need in input_.needs:
        kind = FeatureKind(need, tables.link_set)
        if not (is_trained and feature_kinds([need])) or kind.key in databin.manifest.features:
            fingerprints |= tables.made_with(need)
        elif kind.can_exist(databin, databin.splits):
            fingerprints[NETWORK_FOR + need] = "none"
    return fingerprints


def feature_networks(tables: SplitTables, input_: Input) -> dict[str, object]:
    entries = tables.databin.manifest.features
    keys = {need: FeatureKind(need, tables.link_set).key for need in feature_kinds(input_.needs)}
    return {need: entries[key].network.model_dump() for need, key in keys.items() if key in entries}


def check_split(model: MultimodalModel, inputs: Mapping[Input, SplitTables]) -> None:
    """Checks a split's region features against the checkpoint, as each link set has its own."""
    for input_ in model.inputs.values():
        tables = inputs[input_]
        if model.loaded_record and "regions" in input_.needs:
            check = Fit(tables.databin, tables.link_set)
            check.features(model.loaded_record, made_with(tables, input_, is_trained=True))


class Fit:
    """Refuses a checkpoint whose ``record`` differs from the data-bin's ``made_with``."""

    def __init__(self, databin: DataBin | None, link_set: str, resumes: bool = False) -> None:
        self._databin, self._link_set = databin, link_set
        self._or_afresh = _OR_AFRESH if resumes else ""
        self._new_text = _SAME_DICTIONARIES if not databin or databin.is_attached else _NEW_TEXT

    def __call__(self, record: Mapping[str, object], made_with: Mapping[str, str]) -> None:
        trained = TextCodec.checked(record[TEXT_KEY]) if record.get(TEXT_KEY) else None
        current = self._databin.codec if self._databin else None
        text = _text_changes(trained, current) if trained and current else []
        for name, now in made_with.items():
            if record.get(name) == now or name.startswith(NETWORK_FOR):
                continue
            differs = f"the checkpoint and the data-bin differ in their {name}"
            if name.endswith("dictionary") and text:
                differs += f", as {'; '.join(text)}"
            raise InputError(f"{differs}. {_FIXES.get(name, self._new_text)}{self._or_afresh}")
        if trained and current and _split_otherwise(trained, current):
            differ = "the checkpoint and the data-bin split words into pieces differently"
            if not current.subwords and not self._is_in_pieces():
                raise InputError(f"{differ}, as {text[0]}. {_NEW_TEXT}")
            warn(f"{differ}. {_NEW_TEXT}")
        self.features(record, made_with)

    def features(self, record: Mapping[str, object], made_with: Mapping[str, str]) -> None:
        for name, now in made_with.items():
            if name.startswith(NETWORK_FOR) and record.get(name) != now:
                raise self._other_network(record, name.removeprefix(NETWORK_FOR))

    def _is_in_pieces(self) -> bool:
        """Whether the data-bin's words are subwords that the user made before ``prepare``."""
        words = self._databin.spellings if self._databin else ()
        return any(map(is_piece, words))

    def _other_network(self, record: Mapping[str, object], need: str) -> InputError:
        assert self._databin is not None
        kind = FeatureKind(need, self._link_set)
        entry = self._databin.manifest.features.get(kind.key)
        stored = entry.network if entry else None
        trained = _trained_network(record, need, stored)
        command = kind.command(self._databin, trained)
        if stored is None:
            return InputError(
                f"the checkpoint needs {kind.noun} features, and {self._databin.path} has none. "
                f"Add them with: {command}"
            )
        changes = [
            f"{flag} is {value} in the checkpoint and {stored.flags().get(flag)} in the data-bin"
            for flag, value in trained.flags().items()
            if stored.flags().get(flag, value) != value
        ]
        reason = "; ".join(changes) or f"{stored.name} has other weights or settings than it had"
        return InputError(
            f"the checkpoint and the data-bin differ in their {NETWORK_FOR}{need}: {reason}."
            f"{self._or_afresh} To use this one, run: {command}"
        )


def _trained_network(
    record: Mapping[str, object], need: str, current: NetworkIdentity | None
) -> NetworkIdentity:
    """The network whose features the checkpoint was trained on.

    Version 1 kept only its name and a fingerprint, so the settings are found by trying them.
    """
    networks = record.get(NETWORKS_KEY)
    if isinstance(networks, dict) and (stored := networks.get(need)):
        return NetworkIdentity.checked(stored)
    remembered = str(record.get(NETWORK_FOR + need))
    modes = [("roi", None), *(("crop", size) for size in range(32, 449, 16))]
    for mode, size in modes if current else ():
        assert current is not None
        tried = current.model_copy(update={"region_mode": mode, "crop_size": size})
        if SplitTables.network_name(tried) == remembered:
            return tried
    return NetworkIdentity(name=remembered.rpartition(" ")[0])


def _split_otherwise(trained: TextCodec, now: TextCodec) -> bool:
    """Whether the subword models differ. False if the user's own pieces leave one unknown."""
    is_known = all(codec.subword_model or not codec.subwords for codec in (trained, now))
    return is_known and trained.subword_model != now.subword_model


def _text_changes(trained: TextCodec, current: TextCodec) -> list[str]:
    def form(codec: TextCodec) -> list[str]:
        units = {None: "whole words", "subword_nmt": "--bpe", "sentencepiece": "--sentencepiece"}
        return [
            f"--pretrained {codec.pretrained.name}" if codec.pretrained else units[codec.subwords],
            f"-s {codec.source_lang} -t {codec.target_lang}",
            "--cased" if codec.cased else "no --cased",
            "text as it was given" if codec.tokenizer == "none" else "--tokenize",
        ]

    pairs = zip(form(trained), form(current), strict=True)
    return [f"the model had {was} and the data-bin has {now}" for was, now in pairs if was != now]
