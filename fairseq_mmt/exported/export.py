"""Writes a checkpoint, with all that it needs of its data-bin, as one folder."""

import json
import shutil
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from omegaconf import DictConfig
from pydantic import JsonValue
from safetensors.numpy import save
from safetensors.torch import save as save_tensors

from fairseq_mmt.common.checkpoints import RECORD_KEY
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_fingerprint, write_text
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.databin.steps.link_sets import training_linker
from fairseq_mmt.databin.steps.settings import LinkerFlags
from fairseq_mmt.databin.steps.vector_sources import commonest, look_up
from fairseq_mmt.databin.steps.word_vectors import check_same_vectors, vectors_location
from fairseq_mmt.databin.stored.input_arrays import (
    USUAL_LABELS,
    VECTORS,
    SplitTables,
    cca_visuals,
    feature_kinds,
)
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings
from fairseq_mmt.databin.stored.links import NO_LABEL, LinkSet
from fairseq_mmt.databin.stored.vectors import unit_length, vectors_entry, words_of_label
from fairseq_mmt.exported import folder as layout
from fairseq_mmt.models.base import MultimodalModel
from fairseq_mmt.models.pretrained import PretrainedModel
from fairseq_mmt.tasks.loading import Search, load_ensemble
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.vision.identity import NetworkIdentity

OTHER_WORDS = 100_000


def export(
    data: Path,
    checkpoints: Sequence[Path],
    output: Path,
    search: Search,
    linker_flags: LinkerFlags,
    link_set: str | None = None,
    vectors: str | None = None,
) -> None:
    """Writes the folder ``output``. ``linker_flags`` may change how new sentences are linked."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists and is not empty. Choose another --output.")
    models, task, configs = load_ensemble(checkpoints, data, link_set)
    tables, inputs = task.tables(models[0].arch), [e for m in models for e in m.inputs.values()]
    databin, links = tables.databin, LinkSet(tables.databin, tables.link_set)
    needs = {need for model_input in inputs for need in model_input.needs}
    networks = {
        k: _runnable(tables.features_entry(k).network) for k in sorted(feature_kinds(needs))
    }
    needs_regions = any(model_input.sees_links for model_input in inputs)
    linker = None
    if needs_regions:
        linker = linker_flags.linker_settings(databin.source_lang, training_linker(links))
    labels = [*links.labels, *(linker.labels if linker else ())]
    words = {
        *map(unescape, databin.spellings),
        *(w for label in labels for w in words_of_label(label)),
    }

    with replacing(output) as folder:
        folder.mkdir()
        first, *others = (
            _write_member(folder, number, *member)
            for number, member in enumerate(zip(models, configs, strict=True))
        )
        for lang in (databin.source_lang, databin.target_lang):
            shutil.copyfile(databin.checked(f"dict.{lang}.txt"), folder / f"dict.{lang}.txt")
        if databin.manifest.subwords:
            shutil.copyfile(databin.subword_model_file(), folder / layout.SUBWORDS)
        _write_tables(folder, tables, needs)
        described = _write_all_vectors(folder, tables, words, VECTORS in needs, linker, vectors)
        config = layout.ExportConfig(
            **databin.codec.model_dump(exclude={"subword_model"}),
            arch=first.arch,
            model=first.model,
            others=others,
            search=search.completed(models[0])._asdict(),
            vectors=described,
            cca=sorted(cca_visuals(needs)),
            backbones=networks,
            unordered_weights={k: tables.features_entry(k).unordered_weights for k in networks},
            linker=linker and _without_paths(linker),
            files={
                path.relative_to(folder).as_posix(): file_fingerprint(path)
                for path in sorted(folder.rglob("*"))
                if path.is_file()
            },
        )
        config.write(folder / layout.CONFIG)


def _write_member(
    folder: Path, number: int, model: MultimodalModel, cfg: DictConfig
) -> layout.Member:
    weights_file, base = layout.member_files(number)
    settings = _model_settings(type(model).config_class, cfg.model) | {"equations": model.equations}
    if isinstance(model, PretrainedModel):
        settings |= model.save_base(folder / base)
    weights = {k: v.clone().contiguous() for k, v in model.state_dict().items() if k != RECORD_KEY}
    (folder / weights_file).write_bytes(save_tensors(weights))
    return layout.Member(arch=model.arch, model=settings)


def _write_all_vectors(
    folder: Path,
    tables: SplitTables,
    words: set[str],
    model_reads_them: bool,
    linker: LinkerSettings | None,
    location: str | None,
) -> dict[str, layout.VectorsFile]:
    """Writes the word vectors of the model and of the linker, in one file if they are the same."""
    databin, of_model, described = tables.databin, None, {}
    if model_reads_them:
        of_model = vectors_location(databin, location, tables.needed_by)
        check_same_vectors(databin, of_model)
        _write_vectors(folder, "vectors", of_model, words)
        identity = vectors_entry(databin, tables.needed_by).fingerprint
        described["model"] = layout.VectorsFile(
            file="vectors", name=Path(of_model).name, fingerprint=identity
        )
    if linker and linker.linker == "labels":
        recorded = LinkSet(databin, tables.link_set).entry.made_by.vectors
        moved = location and (not of_model or recorded == vectors_entry(databin, "").location)
        of_linker = vectors_location(
            databin, location if moved else recorded or location, "--linker labels"
        )
        file = "vectors" if of_linker == of_model else "linker_vectors"
        if of_linker != of_model:
            _write_vectors(folder, file, of_linker, words)
        described["linker"] = layout.VectorsFile(file=file, name=Path(of_linker).name)
    return described


def _model_settings(config_class: type, saved: DictConfig) -> dict[str, JsonValue]:
    names = {field.name for field in fields(config_class)} & set(saved) - {"_name"}
    values = {name: saved[name] for name in sorted(names)}
    return json.loads(json.dumps(values, default=str))


def _runnable(network: NetworkIdentity) -> NetworkIdentity:
    if network.imported:
        raise InputError(
            f'this model was trained on imported features ("{network.name}"), which cannot be '
            "made for a new photograph. Train on features from fairseq-mmt extract."
        )
    return network.model_copy(update={"name": _portable(network.name)})


def _portable(name: str) -> str:
    """A folder's name alone, since its path means nothing on another machine."""
    return Path(name).name if Path(name).is_absolute() else name


def _without_paths(linker: LinkerSettings) -> LinkerSettings:
    return replace(linker, detector=_portable(linker.detector), tagger=_portable(linker.tagger))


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
    vectors = look_up(location, words | set(commonest(location, OTHER_WORDS, words)))
    usable = sorted(word for word, vector in vectors.items() if np.isfinite(vector).all())
    layout.write_word_table(
        folder, name, usable, unit_length(np.stack([vectors[w] for w in usable]))
    )
