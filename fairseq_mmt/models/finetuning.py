"""The first weights of a model that ``--finetune-from-model`` starts from a checkpoint."""

from torch.nn.functional import pad

from fairseq_mmt.common.checkpoints import RECORD_KEY, StateDict
from fairseq_mmt.common.errors import InputError


def first_weights(
    fresh: StateDict, trained: StateDict, backbone: str, added_width: int
) -> StateDict:
    """``fresh``, with each weight that ``trained`` has.

    A method may make the source embeddings wider by ``added_width``. The layer that reads them
    gets zeros there, so it starts out as it was trained.
    """
    arch, record = fresh[RECORD_KEY]["arch"], trained.get(RECORD_KEY, {})
    trained_arch = record.get("arch", "one of fairseq's own architectures")
    is_of_backbone = trained_arch in (arch, backbone)
    if not is_of_backbone and not (record and trained.keys() <= fresh.keys()):
        takes = " or of ".join(dict.fromkeys([arch, backbone]))
        raise InputError(
            f"--finetune-from-model is of {trained_arch}, but {arch} can start only from a "
            f"checkpoint of {takes}. Name one, or leave the flag out."
        )
    weights = {**fresh, RECORD_KEY: {**fresh[RECORD_KEY], **record, "arch": arch}}
    for name, weight in trained.items():
        if name == RECORD_KEY:
            continue
        shape = fresh[name].shape if name in fresh else None
        is_in_encoder = name.startswith("encoder.layers.")
        if is_in_encoder and shape == (len(weight), weight.shape[-1] + added_width):
            weight = pad(weight, (0, added_width))
        if weight.shape != shape:
            raise _other_sizes(name, arch)
        weights[name] = weight
    if trained_arch == arch and (lacking := fresh.keys() - trained.keys()):
        raise _other_sizes(min(lacking), arch)
    return weights


def _other_sizes(name: str, arch: str) -> InputError:
    return InputError(
        f"{name} of --finetune-from-model does not fit {arch}. Give the flags for sizes that it "
        "was trained with, or leave the flag out."
    )
