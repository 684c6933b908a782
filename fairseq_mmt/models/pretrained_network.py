"""A pretrained translator of transformers: loading it, and its adapters."""

from typing import Any

from torch import nn

from fairseq_mmt.common.downloads import from_hub
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.workarounds import quiet_import
from fairseq_mmt.kernels.adapters import speed_up_adapters

_DROPOUTS = ("dropout_rate", "dropout", "attention_dropout", "activation_dropout")
_LAYER_DROPS = ("encoder_layerdrop", "decoder_layerdrop")
_SAMPLED_VALUES = 256


def load_network(name: str, dropout: float) -> Any:
    import transformers

    def load(offline: bool) -> Any:
        options: dict[str, Any] = {"local_files_only": offline, "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **options)
        for setting in config.to_dict().keys() & {*_DROPOUTS, *_LAYER_DROPS}:
            setattr(config, setting, float(dropout if setting in _DROPOUTS else 0))
        return transformers.AutoModelForSeq2SeqLM.from_pretrained(name, config=config, **options)

    return from_hub(name, "--base-model", load).float()


def network_fingerprint(network: nn.Module) -> str:
    """A hash of a sample of each weight, whatever names and order transformers gives them."""
    samples = {
        fingerprint(values[:: max(1, len(values) // _SAMPLED_VALUES)].numpy().tobytes())
        for name, weight in network.named_parameters()
        if "embed_positions" not in name  # computed, and so not the same on every machine
        for values in [weight.detach().flatten()]
    }
    return fingerprint(sorted(samples))


def add_adapters(network: nn.Module, rank: int, int8: bool) -> None:
    """LoRA on every linear layer but the last. All else is frozen."""
    network.requires_grad_(False)
    if not rank:
        return
    with quiet_import():
        import peft

    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    peft.inject_adapter_in_model(config, network)
    speed_up_adapters(network, int8)


def merge_adapters(network: nn.Module) -> None:
    """Adds the adapters into their layers. The plain model is faster, and no longer trains."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if hasattr(child, "lora_A"):
                adapted: Any = child
                adapted.merge()
                setattr(parent, name, adapted.get_base_layer())
    speed_up_adapters(network, int8=False)
