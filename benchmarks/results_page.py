"""Writes the tables of docs/results.md from benchmarks/results/multi30k.csv."""

import re
from pathlib import Path

from fairseq_mmt.corpus.links import AUTOMATIC
from fairseq_mmt.experiments.recipes import find_recipe
from fairseq_mmt.experiments.results import Row, mean_cell, read_results
from fairseq_mmt.experiments.systems import SYSTEMS
from fairseq_mmt.support.files import read_text, write_text
from fairseq_mmt.support.tables import Table, p_value

ROOT = Path(__file__).parents[1]
LANGS = ("cs", "de", "fr")
# Tables 1 and 2 of Specia et al. 2021, in the order of LANGS.
PAPER = {
    "meteor": {
        "text_only": (28.90, 57.35, 74.09),
        "subregion": (28.84, 55.45, 73.31),
        "coattention": (30.37, 57.15, 75.85),
        "sup_coattention": (30.34, 56.48, 75.10),
        "explicit_proj": (30.63, 57.05, 75.02),
        "explicit_conc": (30.61, 57.26, 75.17),
        "explicit_cca": (30.52, 57.12, 75.34),
        "explicit_proj_auto": (30.58, 56.96, 74.89),
        "explicit_conc_auto": (30.45, 57.06, 75.05),
    },
    "lta": {
        "text_only": (10.44, 37.00, 53.62),
        "subregion": (10.84, 37.82, 53.62),
        "coattention": (12.45, 38.06, 55.16),
        "sup_coattention": (13.25, 37.47, 55.16),
        "explicit_proj": (13.65, 38.41, 54.08),
        "explicit_conc": (12.85, 38.06, 53.78),
        "explicit_cca": (14.06, 38.17, 54.08),
    },
}
TITLES = {system.name: system.title for system in SYSTEMS}
TITLES |= {f"{name}_{AUTOMATIC}": f"{title}, automatic links" for name, title in TITLES.items()}
BLIND = ("text_only", "text_only_hiding", "links_off", "category_from_word")
LANGUAGES = {"de": "German", "fr": "French", "cs": "Czech"}


def scores(name: str, runs: list[Row]) -> list[str]:
    cells = [TITLES[name], str(len(runs)), mean_cell(runs, "bleu")]
    for metric, published in PAPER.items():
        theirs = published[name][LANGS.index(runs[0]["lang"])] if name in published else None
        cells += [mean_cell(runs, metric), f"{theirs:.2f}" if theirs else "-"]
    return cells


def probes(name: str, runs: list[Row]) -> list[str]:
    drop, p = mean_cell(runs, "picture_drop"), p_value(max(float(r["picture_p"]) for r in runs))
    hurt = sum(run["verdict"].startswith("uses") for run in runs)
    cells = [TITLES[name], f"{drop}, {p}", mean_cell(runs, "picture_bleu_drop")]
    return [*cells, f"{hurt} of {len(runs)}", mean_cell(runs, "grounding")]


def tables(rows: list[Row]) -> str:
    parts = []
    for lang, language in LANGUAGES.items():
        for data, recipe in sorted({(r["data"], r["recipe"]) for r in rows if r["lang"] == lang}):
            own = [r for r in rows if (r["data"], r["lang"], r["recipe"]) == (data, lang, recipe)]
            systems = {n: runs for n in TITLES if (runs := [r for r in own if r["system"] == n])}
            count = int(own[0]["sentences"])
            outside = ", with outside data" if find_recipe(recipe).is_pretrained else ""
            parts.append(f"### {language}, `{data}`, recipe `{recipe}`")
            parts.append(f"{count:,} test sentences{outside}.")
            header = ["system", "seeds", "BLEU", "Meteor", "paper", "LTA", "paper"]
            parts.append(
                Table(header, [scores(*each) for each in systems.items()]).render("markdown")
            )
            seeing = [probes(*each) for each in systems.items() if each[0] not in BLIND]
            header = ["with a wrong picture", "drop in nats", "drop in BLEU", "seeds that are hurt"]
            if seeing:
                parts.append(Table([*header, "% grounding"], seeing).render("markdown"))
    return "\n\n".join(parts)


if __name__ == "__main__":
    page, text = (
        ROOT / "docs/results.md",
        tables(read_results(ROOT / "benchmarks/results/multi30k.csv")),
    )
    between = re.compile(r"(?s)(?<=<!-- tables -->\n).*(?=<!-- end -->)")
    write_text(page, between.sub(lambda _: f"\n{text}\n\n", read_text(page)))
