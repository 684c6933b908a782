"""Says which extra of pyproject.toml has a package that is not installed."""

# By the names that they are imported with.
MODULES = {
    "local": "onnx onnxruntime sacremoses scipy spacy thinc timm tokenizers torch torchvision "
    "transformers",
    "train": "fairseq fasttext h5py omegaconf peft sacrebleu sklearn subword_nmt yaml",
}


def missing_extra(error: BaseException, translates: bool = True) -> str | None:
    """One line with the install command, or None if no extra mends the error.

    A command that does not translate needs all of ``train``, whichever package it missed first.
    """
    module = str(error.name).partition(".")[0] if isinstance(error, ModuleNotFoundError) else None
    if module not in " ".join(MODULES.values()).split():
        return None
    extra = "local" if translates and module in MODULES["local"].split() else "train"
    unless = " or --server" if extra == "local" else ""
    return (
        f"this needs the extra {extra}{unless}, as {module} is not installed. In the checkout, "
        f'run: bash install.sh. With no checkout, run: pip install "fairseq-mmt[{extra}]"'
    )
