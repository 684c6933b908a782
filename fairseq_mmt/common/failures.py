"""Plain messages for those failures of fairseq's commands that the user can mend."""

import re
from pickle import UnpicklingError

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.replacement import NO_ROOM

UNSAFE_CHECKPOINT = (
    "the checkpoint is damaged, or holds Python objects, and loading those could run code. "
    "Use one that was trained with an mmt_ architecture and --task multimodal_translation."
)
NO_REPLACE_UNK = "To have no unknown words, run prepare with --bpe. Or pass --unkpen 2."
ONE_WORKER_A_GPU = (
    "fairseq starts one worker for each GPU, and --distributed-world-size asks for more. Leave it "
    "out: on a CPU, one worker uses all cores. To train with the batches of N workers, pass "
    "--update-freq N."
)
_ENSEMBLE = " fairseq-validate takes one checkpoint: for an ensemble, use fairseq-mmt evaluate."
# What fairseq or hydra says, and what we say in its place.
_REWORDED = {
    r"^--replace-unk requires": f"this task cannot use --replace-unk. {NO_REPLACE_UNK}",
    r"^Error merging override \w+\.(\w+)=null": "the other flags need --{} too. Add it.",
    r"Missing mandatory value: (?:\w+\.)*(\w+)": "the other flags need --{} too. Add it.",
    r"^Key 'left_pad_source' not in": "this architecture needs --task multimodal_translation, "
    "which translates one pair of languages. Train a model for each.",
    r"^Key '\w+' not in '\w+Config'": "Hydra's config has a field that this model, task, criterion "
    "or optimizer lacks: {said}. Correct it or leave it out.",
    r"^Model file not found: .*\.pt:": f"that checkpoint does not exist.{_ENSEMBLE}",
    r"^world size is \d+ but have": ONE_WORKER_A_GPU,
    r"^optimizer is required": "training needs an optimizer. Add --optimizer adam.",
    r"^dropout probability has to be": "every dropout must be from 0 to 1.",
    r"^Cannot load model parameters from": "the checkpoint to resume from has other sizes. Give "
    "the flags that it was trained with, or choose another --save-dir.",
    r"^\d+ < \d+$": "no translation could end within the limit of length. With --constraints, "
    "raise --max-len-b. Otherwise the model's scores are not numbers: train with a lower --lr.",
    r"megatron": "these models have no --model-parallel-size. Use --distributed-world-size.",
    r"^min_len cannot be larger": "--min-len is over the limit of length. Raise --max-len-b.",
    r"^Provided Search parameters": "give only one of --sampling, --diverse-beam-groups, "
    "--diversity-rate and --match-source-len.",
}


def plain_words(error: BaseException) -> str | None:
    """The message for an error that the user can mend, or None if it needs its traceback."""
    for cause in (error, error.__context__):  # on resuming, the trainer hides one behind its own
        if isinstance(cause, InputError):
            return str(cause)
        if isinstance(cause, OSError) and cause.errno in NO_ROOM:
            return f"{cause}. Make room on the disk, and run this again."
    message = " ".join(str(error).split())
    if isinstance(error, UnpicklingError) and "weights_only" in message:
        return UNSAFE_CHECKPOINT
    for pattern, words in _REWORDED.items():
        if match := re.search(pattern, message):
            flags = (name.replace("_", "-") for name in match.groups())
            return words.format(*flags, said=match[0])
    if isinstance(error, FileNotFoundError) or message.startswith("Model file not found"):
        return f"{message}. Check the path."
    names_flag = isinstance(error, AssertionError | ValueError) and re.search(r"--[a-z]", message)
    names_package = isinstance(error, ImportError) and "install" in message
    return message if names_flag or names_package else None
