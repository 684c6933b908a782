"""``score`` against sacreBLEU's own command, on people's sentences with words left out."""

import random

from benchmarks.speed.processes import mmt, watch
from benchmarks.speed.setting import Setting
from fairseq_mmt.common.files import read_lines, write_lines
from fairseq_mmt.common.printed_table import Table


def measure(setting: Setting) -> Table:
    sentences = read_lines(setting.out / "full/mmt/train/reference.txt")
    reference, hypothesis = setting.out / "reference.de", setting.out / "hypothesis.de"
    chance, rows = random.Random(1), []
    for count, flags in ((1000, ()), (1000, ("--confidence",)), (10_000, ())):
        write_lines(reference, sentences[:count])
        kept = ([w for w in line.split() if chance.random() > 0.2] for line in sentences[:count])
        write_lines(hypothesis, [" ".join(words[1:] + words[:1]) or "." for words in kept])
        own = mmt("score", hypothesis, "--ref", reference, "--lang", "de", *flags)
        metrics = ("-m", "bleu", "chrf", "ter", "--tokenize", "none", "--force", "-f", "text")
        peer = watch("sacrebleu", reference, "-i", hypothesis, *metrics, *flags)
        seconds = (own.seconds, peer.seconds, peer.seconds / own.seconds, own.gigabytes)
        rows.append([" ".join([f"{count:,} lines", *flags]), *(f"{s:.2f}" for s in seconds)])
    return Table(["BLEU, chrF and TER", "seconds", "sacreBLEU's", "times as fast", "peak GB"], rows)
