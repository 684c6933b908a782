"""What to say of a flag that one of fairseq's commands does not know with this plugin."""

import re
from collections.abc import Collection
from difflib import get_close_matches

_ONE_PAIR = "The task translates one pair of languages. Train a model for each."
# The first row that matches the flag serves, if the command knows the flag that it offers.
_INSTEAD = (
    (r"--decoder-embed-dim", "--encoder-ffn-embed-dim", "--encoder-embed-dim sets both sides."),
    (r"--decoder-(ffn-embed-dim|attention-heads)", r"--encoder-\1", "{} sets both sides."),
    (r"--(en|de)coder-normalize-before", "--normalize-before", "{} sets both sides."),
    (r"--relu-dropout", "--activation-dropout", "Use {}."),
    (r"--(en|de)coder-hidden-size", "--encoder-embed-dim", "Use {}."),
    (r"--(en|de)coder-ffn-embed-dim", r"--\1coder-hidden-size", "A GRU's size is {}."),
    (r"--.*dropout.*", "--dropout", "Use {}."),
    (r"--decoder-layers", "--decoder-hidden-size", "Its decoder is one conditional GRU."),
    (r"--min-lr", "--stop-min-lr", "fairseq now calls it {}."),
    (r"--max-sentences(-valid)?", r"--batch-size\1", "fairseq now calls it {}."),
    (r"--label-smoothing", "--criterion", "Add {} label_smoothed_cross_entropy."),
    (r"--adam-\w+", "--optimizer", "Add {} adam."),
    (r"--warmup-init-lr", "--lr-scheduler", "Add {} inverse_sqrt."),
    (r"--grounding-weight", "--arch", "Use an {} that ends in _sup_coattention."),
    (r"--lang-pairs|--share-(en|de)coder.*s|--(en|de)coder-langtok", "--task", _ONE_PAIR),
)


def unknown_flag(flag: str, known: Collection[str], arch: str | None) -> str:
    """The message for a flag that is not among the ``known`` ones of this command and model."""
    unknown = f"{flag} is no flag of this command" + (f" with --arch {arch}." if arch else ".")
    for pattern, offered, advice in _INSTEAD:
        if (match := re.fullmatch(pattern, flag)) and match.expand(offered) in known:
            return f"{unknown} {advice.format(match.expand(offered))}"
    close = "".join(f" Did you mean {name}?" for name in get_close_matches(flag, known, 1, 0.9))
    return f"{unknown}{close} Leave it out, or add --help to the command to see its flags."


def unknown_arch(arch: str, known: Collection[str]) -> str:
    closest = ", ".join(get_close_matches(arch, known, 3, 0))
    return f"{arch} is no architecture. The closest are {closest}."
