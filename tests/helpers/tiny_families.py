"""Tiny Marian, M2M100 and NLLB models, with their real tokenizer classes and special tokens."""

import io
import json

import torch

from tests.helpers.tiny_ready import fit_translator

SOURCE, TARGETS = "A dog", {"de": "Ein Hund", "fr": "Un chien"}


def _pieces(path, texts, **options):
    import sentencepiece

    model, options = io.BytesIO(), options or {"model_type": "char"}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, minloglevel=2, **options
    )
    path.write_bytes(model.getvalue())
    found = sentencepiece.SentencePieceProcessor(str(path)).encode(list(texts), out_type=str)
    return str(path), sorted({piece for each in found for piece in each})


def _numbered(path, pieces):
    path.write_text(json.dumps({piece: at for at, piece in enumerate(pieces)}))
    return str(path)


def _sizes():
    sizes = {"d_model": 32, "dropout": 0.0, "attention_dropout": 0.0}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_layers": 1, f"{side}_attention_heads": 4, f"{side}_ffn_dim": 32}
        sizes |= {f"{side}_layerdrop": 0.0}
    return sizes


def _fit(network, tokenizer, pairs, folder):
    sources, labels = ([each[key] for each in pairs] for key in ("input_ids", "labels"))
    fit_translator(network, tokenizer, sources, labels, folder)


def save_family(family, folder):
    """Knows "A dog" in German and French, and tells them apart by the family's own tags."""
    if family == "marian":
        save_marian(folder)
    else:
        _save_multilingual(folder, family == "nllb")


def save_marian(folder, separate=False):
    """With ``separate`` vocabularies it knows German alone, though it has a tag for French."""
    import transformers

    torch.manual_seed(1)
    folder.mkdir()
    source_model, source = _pieces(folder / "letters", [SOURCE])
    # Whole words, so that a target which is cut as a source would be comes out wrong.
    words = {"model_type": "word", "vocab_size": 7}
    target_model, target = _pieces(folder / "words", [*TARGETS.values()], **words)
    tags = [">>fra<<"] if separate else [">>deu<<", ">>fra<<"]
    listed = ["</s>", "<unk>", "<pad>", *tags, *source, *([] if separate else target)]
    own = ["</s>", "<unk>", "<pad>", *target] if separate else listed
    tokenizer = transformers.MarianTokenizer(
        source_model,
        target_model,
        _numbered(folder / "source.json", listed),
        _numbered(folder / "target.json", own) if separate else None,
        source_lang="en",
        target_lang="de" if separate else "de+fr",
        separate_vocabs=separate,
    )
    config = transformers.MarianConfig(
        vocab_size=len(listed),
        decoder_vocab_size=len(own),
        share_encoder_decoder_embeddings=not separate,
        tie_word_embeddings=not separate,
        **{"pad_token_id": 2, "decoder_start_token_id": 2, "eos_token_id": 0},
        **{"scale_embedding": True, "activation_function": "swish", "init_std": 0.1},
        **_sizes(),
    )
    network = transformers.MarianMTModel(config)
    with torch.no_grad():  # as after full fine-tuning
        network.get_decoder().embed_tokens.weight[2] = torch.randn(32) * 2
    sources = [SOURCE] if separate else [f"{tag} {SOURCE}" for tag in tags]
    pairs = [tokenizer(a, text_target=b) for a, b in zip(sources, TARGETS.values(), strict=False)]
    _fit(network, tokenizer, pairs, folder)


def _save_multilingual(folder, nllb):
    import transformers

    torch.manual_seed(1)
    folder.mkdir()
    model, letters = _pieces(folder / "letters", [SOURCE, *TARGETS.values()])
    listed = ["<s>", "<pad>", "</s>", "<unk>", *letters]
    if nllb:
        tags, vocabulary = (
            ["eng_Latn", "deu_Latn", "fra_Latn"],
            {p: n for n, p in enumerate(listed)},
        )
        tokenizer = transformers.NllbTokenizer(vocabulary, [], additional_special_tokens=tags)
    else:
        tags = ["en", "de", "fr"]
        tokenizer = transformers.M2M100Tokenizer(_numbered(folder / "all.json", listed), model)
    size = len(tokenizer) if nllb else len(listed) + 108  # languages and fillers
    config = transformers.M2M100Config(vocab_size=size, **_sizes())
    tokenizer.src_lang, pairs = tags[0], []
    for tokenizer.tgt_lang, text in zip(tags[1:], TARGETS.values(), strict=True):
        pairs.append(tokenizer(SOURCE, text_target=text))
    _fit(transformers.M2M100ForConditionalGeneration(config), tokenizer, pairs, folder)
