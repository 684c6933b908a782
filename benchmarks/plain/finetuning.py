"""LoRA as transformers' and peft's manuals show it, on the batches that fairseq-train draws.

Prints the number of target tokens and the seconds, after the warm-up.
"""

import json
import sys
import time
from itertools import islice
from pathlib import Path

import peft
import torch
import transformers
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from fairseq_mmt.databin.stored.databin import DataBin


def main(data: str, warm_up: int, updates: int, batch_size: int) -> None:
    text = DataBin.open(Path(data)).manifest.pretrained
    cfg = TranslationConfig(data=data, source_lang="en", target_lang="de", left_pad_source=False)
    cfg.dataset_impl, cfg.train_subset, cfg.required_seq_len_multiple = "mmap", "train", 1
    task = TranslationTask.setup_task(cfg)
    task.load_dataset("train")
    batches = task.get_batch_iterator(task.dataset("train"), max_sentences=batch_size, seed=1)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(text.name, dropout_rate=0.0)
    config = peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
    network = peft.get_peft_model(network, config).train()
    trained = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.Adam(trained, 6e-4)
    rows, prefix = torch.tensor(text.source.rows()), torch.tensor(text.source.prefix)
    tokens, start = 0, 0.0
    for number, batch in enumerate(islice(batches.next_epoch_itr(), warm_up + updates)):
        if number == warm_up:
            tokens, start = 0, time.perf_counter()
        source, labels = rows[batch["net_input"]["src_tokens"]], rows[batch["target"]]
        source = torch.cat([prefix.expand(len(source), -1), source], dim=1)
        labels[labels == text.target.pad] = -100
        optimizer.zero_grad()
        network(source, source != text.source.pad, labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        tokens += batch["ntokens"]
    print("\n| loop |", json.dumps({"tokens": tokens, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
