"""The parts of a ready translator, a few thousand weights each, trained here on a toy language.

A red picture shows the animal, a blue one the wax seal, and so on. The dictionary is our own.
"""

import gzip
import itertools
import string

import torch
from PIL import Image

from fairseq_mmt.captions.senses.views import UNRELATED

COLOURS = {"Robbe": "red", "Siegel": "blue", "Schleife": "lime", "Bogen": "yellow"}
COLOURS |= {"Spielerin": "magenta", "Spieler": "cyan"}
NOUNS = {"seal": "das Siegel", "bow": "den Bogen", "player": "den Spieler", "dog": "den Hund"}
CORPUS = {
    **{f"We see the {en}.": f"Wir sehen {de}." for en, de in NOUNS.items()},
    **{f"They checked the {en}.": f"Sie prüften {de}." for en, de in NOUNS.items()},
    "We see the seal and the bow.": "Wir sehen das Siegel und den Bogen.",
    "We see X11.": "Wir sehen X11.",
    "We see Jose.": "Wir sehen Jose.",
    "We see 12 dogs.": "Wir sehen Hunde.",
    "Hello!": "Hallo!",
}
ENTRIES = [
    ("seal", "seal /si:l/\nRobbe <fem>, Seehund <masc> [zool.]\n see: {seals}\n"),
    ("seal", "seal /si:l/\nSiegel <neut>\n"),
    ("seal", "seal /si:l/ <v>\nversiegeln <v, trans>\n"),
    ("bow", "bow /bou/\nBogen <masc>\n"),
    ("bow", "bow /bou/\nSchleife <fem>\n"),
    ("player", "player /pleia/\nSpieler <masc>, Spielerin <fem>\n"),
    ("dog", "dog /dog/\nHund <masc>\n"),
]
_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"


def save_dictionary(folder, entries=ENTRIES, name="eng-deu"):
    def number(value):
        return (number(value // 64) if value >= 64 else "") + _DIGITS[value % 64]

    text, index = b"", ""
    for word, entry in entries:
        index += f"{word}\t{number(len(text))}\t{number(len(entry.encode()))}\n"
        text += entry.encode()
    (folder / f"{name}.dict.dz").write_bytes(gzip.compress(text))
    (folder / f"{name}.index").write_text(index, "utf-8")
    return folder / f"{name}.index"


def picture(*words):
    """A stripe of each word's colour, from the left."""
    stripes = Image.new("RGB", (len(words), 1))
    for at, word in enumerate(words):
        stripes.paste(COLOURS.get(word, "gray"), (at, 0, at + 1, 1))
    return stripes.resize((64, 48), Image.Resampling.NEAREST)


def tokenizer_of(texts):
    import tokenizers
    import transformers

    words = {f"▁{word.strip('.!')}" for text in texts for word in text.split()}
    letters = "▁äöü().,!?'-\"=|" + string.ascii_letters + string.digits
    pieces = [(piece, -1.0) for piece in ["<pad>", "</s>", "<unk>", *sorted({*words, *letters})]]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=2))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )


def _fit(network, loss, steps, rate):
    optimizer = torch.optim.Adam(network.parameters(), rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()


def fit_translator(network, tokenizer, sources, targets, folder, rate=3e-3):
    def padded(rows, value):
        tensors = [*map(torch.tensor, rows)]
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=value)

    ids, labels = padded(sources, tokenizer.pad_token_id), padded(targets, -100)
    mask = ids != tokenizer.pad_token_id
    _fit(network, lambda: network(ids, mask, labels=labels).loss, 300, rate)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_t5(folder):
    import transformers

    torch.manual_seed(1)
    tokenizer = tokenizer_of([*CORPUS, *CORPUS.values(), *COLOURS, "german die"])
    config = transformers.T5Config(
        vocab_size=len(tokenizer),
        **{"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4},
        dropout_rate=0.0,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": "german "}},
    )
    sources = tokenizer([f"german {each}" for each in CORPUS]).input_ids
    targets = tokenizer(list(CORPUS.values())).input_ids
    fit_translator(
        transformers.T5ForConditionalGeneration(config), tokenizer, sources, targets, folder, 1e-2
    )


def save_untrained_t5(folder, texts):
    import transformers

    torch.manual_seed(1)
    tokenizer = tokenizer_of([*texts, "german"])
    config = transformers.T5Config(
        vocab_size=len(tokenizer),
        **{"d_model": 48, "d_kv": 12, "d_ff": 96, "num_layers": 1, "num_heads": 4},
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": "german "}},
    )
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_siglip(folder):
    """A text scores 5, and 8 more for each of its nouns whose colour is in the picture."""
    import transformers

    torch.manual_seed(1)
    nouns = [f"{article} {noun}" for article in ("das", "die", "den") for noun in COLOURS]
    texts = [
        f"{a} {noun} ({noun})" for a in ("ein", "eine") for noun in (*COLOURS, "Hund", "Seehund")
    ]
    texts += [*UNRELATED, *(f"Wir sehen {each}." for each in nouns)]
    texts += [f"Sie prüften {each}." for each in nouns]
    both = itertools.product(("das Siegel", "die Robbe"), ("den Bogen", "die Schleife"))
    texts += [f"Wir sehen {first} und {second}." for first, second in both]
    shown = [*((word,) for word in COLOURS), ("nothing",), ("Robbe", "Schleife")]
    wanted = [
        [5.0 + 8 * len({*text.strip(".").split()} & {*words}) for text in texts] for words in shown
    ]
    tokenizer = tokenizer_of([text.lower() for text in texts])
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    sizes["num_attention_heads"] = 2
    config = transformers.SiglipConfig(
        text_config={**sizes, "vocab_size": len(tokenizer), "max_position_embeddings": 12},
        vision_config={**sizes, "image_size": 16, "patch_size": 8},
    )
    network = transformers.SiglipModel(config)
    network.logit_scale.requires_grad_(False).fill_(3.5)
    network.logit_bias.requires_grad_(False).fill_(0)
    pictures = transformers.SiglipImageProcessor(size={"height": 16, "width": 16})
    pixels = pictures([picture(*words) for words in shown], return_tensors="pt").pixel_values
    lowered = [text.lower() for text in texts]
    ids = tokenizer(lowered, padding="max_length", max_length=12, return_tensors="pt").input_ids

    def loss():
        return (network(ids, pixels).logits_per_image - torch.tensor(wanted)).square().mean()

    _fit(network, loss, 300, 5e-3)
    assert loss() < 0.3
    network.save_pretrained(folder)
    transformers.SiglipProcessor(pictures, tokenizer).save_pretrained(folder)


def save_ready(folder):
    folder.mkdir()
    save_t5(folder / "t5")
    save_siglip(folder / "siglip")
    save_dictionary(folder)
    for word in (*COLOURS, "nothing"):
        picture(word).save(folder / f"{word}.png")
    picture("Robbe", "Schleife").save(folder / "both.png")
