"""An untrained OWL-ViT or OWLv2 of a few thousand weights, which needs no download."""

import json
import string

import torch


def save_tiny_detector(folder, family="OwlViT"):
    import transformers

    def kind(part):
        return getattr(transformers, family + part)

    folder.mkdir()
    pieces = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    vocabulary = {
        piece: at for at, piece in enumerate(["!", *pieces, "<|startoftext|>", "<|endoftext|>"])
    }
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer.from_pretrained(folder, pad_token="!")
    pictures = kind("ImageProcessor")(size={"height": 64, "width": 64})
    kind("Processor")(pictures, tokenizer).save_pretrained(folder)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = kind("Config")(
        text_config={**sizes, "vocab_size": len(vocabulary)},
        vision_config={**sizes, "image_size": 64, "patch_size": 16},
        projection_dim=16,
    )
    network = kind("ForObjectDetection")(config)
    torch.manual_seed(1)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    network.save_pretrained(folder)
