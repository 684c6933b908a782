"""Writes a checkpoint, with all that it needs of its data-bin, as one folder."""

import json
import shutil
from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from omegaconf import DictConfig
from pydantic import JsonValue
from safetensors.numpy import save
from safetensors.torch import save as save_tensors

from fairseq_mmt.corpus.databin import MODEL_FILE
from fairseq_mmt.corpus.linker_settings import DETECTORS, MAX_LABELS, LinkerSettings
from fairseq_mmt.corpus.links import NO_LABEL, LinkSet
from fairseq_mmt.corpus.manifest import (
    NetworkIdentity,
)
from fairseq_mmt.corpus.sentence import label_parts
from fairseq_mmt.corpus.tables import USUAL_LABELS, VECTORS, SplitTables, cca_visuals, feature_kinds
from fairseq_mmt.corpus.vectors import unit_length, vectors_entry, words_of_label
from fairseq_mmt.preparation.settings import LinkerFlags
from fairseq_mmt.preparation.vector_sources import commonest, look_up
from fairseq_mmt.preparation.word_vectors import check_same_vectors, vectors_location
from fairseq_mmt.support.checkpoints import RECORD_KEY
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import file_fingerprint, replacing, write_text
from fairseq_mmt.tasks.loading import Search, load_trained
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.translator.exported import folder as layout

OTHER_WORDS = 100_000


def export(
    data: Path,
    checkpoint: Path,
    output: Path,
    search: Search,
    linker_flags: LinkerFlags,
    link_set: str | None = None,
    vectors: str | None = None,
) -> None:
    """``linker_flags`` may change how new sentences are linked."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists and is not empty. Choose another --output.")
    model, task, cfg = load_trained(checkpoint, data, link_set)
    tables = task.tables(model.arch)
    databin, links = tables.databin, LinkSet(tables.databin, tables.link_set)
    needs = {need for each in model.inputs.values() for need in each.needs}
    networks = {
        k: _runnable(tables.features_entry(k).network) for k in sorted(feature_kinds(needs))
    }
    needs_regions = "regions" in needs or any(each.needs_links for each in model.inputs.values())
    linker = linker_flags.linker_settings(_training_linker(links)) if needs_regions else None
    labels = [*links.labels, *(linker.labels if linker else ())]
    words = {
        *map(unescape, databin.spellings),
        *(w for each in labels for w in words_of_label(each)),
    }

    with replacing(output) as folder:
        folder.mkdir()
        weights = {
            k: v.clone().contiguous() for k, v in model.state_dict().items() if k != RECORD_KEY
        }
        (folder / layout.WEIGHTS).write_bytes(save_tensors(weights))
        for lang in (databin.source_lang, databin.target_lang):
            shutil.copyfile(databin.checked(f"dict.{lang}.txt"), folder / f"dict.{lang}.txt")
        if databin.manifest.subwords:
            shutil.copyfile(databin.checked(MODEL_FILE), folder / layout.SUBWORDS)
        _write_tables(folder, tables, needs)
        described = _write_all_vectors(folder, tables, words, VECTORS in needs, linker, vectors)
        config = layout.ExportConfig(
            **databin.codec.model_dump(exclude={"subword_model"}),
            arch=model.arch,
            model=_model_settings(type(model).config_class, cfg.model),
            search=search._asdict(),
            vectors=described,
            cca=sorted(cca_visuals(needs)),
            backbones=networks,
            unordered_weights={k: tables.features_entry(k).unordered_weights for k in networks},
            linker=linker and _without_paths(linker),
            files={path.name: file_fingerprint(path) for path in sorted(folder.iterdir())},
        )
        config.write(folder / layout.CONFIG)


def _write_all_vectors(
    folder: Path,
    tables: SplitTables,
    words: set[str],
    model_reads_them: bool,
    linker: LinkerSettings | None,
    given: str | None,
) -> dict[str, layout.VectorsFile]:
    """The model's and the linker's, in one file if they are the same."""
    databin, own, described = tables.databin, None, {}
    if model_reads_them:
        own = vectors_location(databin, given, tables.needed_by)
        check_same_vectors(databin, own)
        _write_vectors(folder, "vectors", own, words)
        identity = vectors_entry(databin, tables.needed_by).fingerprint
        described["model"] = layout.VectorsFile(
            file="vectors", name=Path(own).name, fingerprint=identity
        )
    if linker and linker.linker == "labels":
        recorded = LinkSet(databin, tables.link_set).entry.made_by.vectors
        moved = given and (not own or recorded == vectors_entry(databin, "").location)
        aligning = vectors_location(
            databin, given if moved else recorded or given, "--linker labels"
        )
        file = "vectors" if aligning == own else "linker_vectors"
        if aligning != own:
            _write_vectors(folder, file, aligning, words)
        described["linker"] = layout.VectorsFile(file=file, name=Path(aligning).name)
    return described


def _model_settings(config_class: type, saved: DictConfig) -> dict[str, JsonValue]:
    values = {each.name: saved[each.name] for each in fields(config_class) if each.name != "_name"}
    return json.loads(json.dumps(values, default=str))


def _runnable(network: NetworkIdentity) -> NetworkIdentity:
    if network.imported:
        raise InputError(
            f'this model was trained on imported features ("{network.name}"), which cannot be '
            "made for a new photograph. Train on features from fairseq-mmt extract."
        )
    return network.model_copy(update={"name": _portable(network.name)})


def _portable(name: str) -> str:
    """A folder's path means nothing on another machine, where a flag names it instead."""
    return Path(name).name if Path(name).is_absolute() else name


def _without_paths(linker: LinkerSettings) -> LinkerSettings:
    return replace(linker, detector=_portable(linker.detector), tagger=_portable(linker.tagger))


def _training_linker(links: LinkSet) -> LinkerSettings:
    """For links that no linker made, a detector chooses among the labels that training saw."""
    if made := links.entry.made_by.linker:
        return made
    settings = LinkerSettings("phrases", DETECTORS["phrases"])
    labels = sorted({part for label in links.labels for part in label_parts(label)})
    return replace(settings, labels=tuple(labels)) if 0 < len(labels) <= MAX_LABELS else settings


def _write_tables(folder: Path, tables: SplitTables, needs: Collection[str]) -> None:
    cca = {
        f"{visual}.{part}": np.ascontiguousarray(values)
        for visual in cca_visuals(needs)
        for part, values in tables.cca(visual)._asdict().items()
    }
    if cca:
        (folder / layout.CCA).write_bytes(save(cca))
    if USUAL_LABELS in needs:
        labels = LinkSet(tables.databin, tables.link_set).labels
        pairs = zip(tables.databin.spellings, tables.usual_labels().tolist(), strict=True)
        usual = {word: labels[label] for word, label in pairs if label != NO_LABEL}
        write_text(folder / layout.USUAL_LABELS, json.dumps(usual, ensure_ascii=False))


def _write_vectors(folder: Path, name: str, location: str, words: set[str]) -> None:
    found = look_up(location, words | set(commonest(location, OTHER_WORDS, words)))
    kept = sorted(word for word, vector in found.items() if np.isfinite(vector).all())
    layout.write_word_table(folder, name, kept, unit_length(np.stack([found[w] for w in kept])))
