"""Shares items among raters, and writes a form for each and the key for the researcher."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tqdm import tqdm

from fairseq_mmt.common.errors import InputError, first_few, warn
from fairseq_mmt.common.files import fingerprint, parse_json, read_text, write_text
from fairseq_mmt.common.pages import html_page, picture_url
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.research.studies.designs import Item
from fairseq_mmt.research.studies.kinds import CATEGORIES, COMMON_TEXTS, KINDS
from fairseq_mmt.research.studies.material import Material
from fairseq_mmt.research.studies.written import DENSE_SCRIPTS, FINAL_MARK, SHORT_SHARES
from fairseq_mmt.vision.photos import load_photo

STUDY_VERSION = 1
KEY, FORMS, CONTROLS_PAGE = "key.json", "forms", "controls.html"
MAX_RATERS = 2000
_REAL_ITEMS_A_PAGE = 4
_PHOTO_SIDE = 500
_PACKAGE = "fairseq_mmt.research.studies"  # which holds the scripts and styles
_SCRIPTS = ("sight", "keys", "writing")
_MAIL_BYTES = 15 * 10**6


@dataclass(frozen=True)
class Plan:
    kind: str
    folder: Path
    raters: int
    answers_per_item: int
    seed: int
    instructions: Path | None = None


def read_texts(kind: str, path: Path | None) -> dict[str, str]:
    """A text file replaces the instructions. A JSON file replaces any of the page's texts."""
    texts = {"lang": "en", **COMMON_TEXTS, **KINDS[kind].texts}
    if path is None:
        return texts
    content = read_text(path).replace("\r\n", "\n").strip()
    is_json = content.startswith("{") or path.suffix.lower() == ".json"
    custom = parse_json(content, path) if is_json else {"instructions": content}
    if not isinstance(custom, dict):
        raise InputError(f'{path} must hold one object, like {{"instructions": "..."}}.')
    unknown = [key for key, text in custom.items() if key not in texts or not isinstance(text, str)]
    if unknown:
        raise InputError(f"{path}: {first_few(unknown)} is none of the texts {', '.join(texts)}.")
    return texts | custom


def share_out(
    items: Sequence[Item], raters: int, times: int, chance: random.Random
) -> list[list[int]]:
    """Each rater's items. A rater meets a picture twice only if there are too few raters."""
    if not times <= raters <= MAX_RATERS:
        raise InputError(f"--raters must be from --answers-per-item ({times}) to {MAX_RATERS:,}.")
    by_picture: dict[int, list[int]] = {}
    for number, item in enumerate(items):
        by_picture.setdefault(item.sentence, []).append(number)
    shares: list[list[int]] = [[] for _ in range(raters)]
    for group in by_picture.values():
        met = [0] * raters
        for number in chance.sample(group, len(group)):
            order = sorted((met[r], len(shares[r]), chance.random(), r) for r in range(raters))
            for *_, rater in order[:times]:
                shares[rater].append(number)
                met[rater] += 1
    return [chance.sample(share, len(share)) for share in shares if share]


def _pages(share: list[int], controls: Sequence[int], chance: random.Random) -> list[list[int]]:
    if not controls:
        return [[number] for number in share]
    pages, order = [], chance.sample(controls, len(controls))
    for count, start in enumerate(range(0, len(share), _REAL_ITEMS_A_PAGE)):
        page = [*share[start : start + _REAL_ITEMS_A_PAGE], order[count % len(order)]]
        pages.append(chance.sample(page, len(page)))
    return pages


def write_study(
    plan: Plan, material: Material, items: Sequence[Item], controls: Sequence[Item] = ()
) -> str:
    if plan.folder.exists() and (not plan.folder.is_dir() or any(plan.folder.iterdir())):
        raise InputError(
            f"{plan.folder} exists, and its key may still be needed. Choose another --out."
        )
    texts, chance = read_texts(plan.kind, plan.instructions), random.Random(f"{plan.seed} order")
    every = [*items, *controls]
    shares = share_out(items, plan.raters, plan.answers_per_item, chance)
    pages = {
        f"rater-{number:03}": _pages(share, range(len(items), len(every)), chance)
        for number, share in enumerate(shares, 1)
    }
    # Each task's item, and whether its two sides are swapped.
    tasks = {
        rater: [(number, chance.random() < 0.5) for page in pages[rater] for number in page]
        for rater in pages
    }
    listed = [
        {"line": material.lines[at], "image": material.images[at], **shown, **secret}
        for at, shown, secret in every
    ]
    about = {"kind": plan.kind, "lang": material.lang}
    key = {**about, "original_lines": material.original_count, "items": listed, "raters": tasks}
    study = fingerprint(key, texts)  # other instructions make another study
    head = {"format_version": STUDY_VERSION, "study": study}

    @cache
    def picture(at: int) -> str:
        path = material.folders.find(material.images[at])
        assert path is not None
        return picture_url(load_photo(path), _PHOTO_SIDE, material.sizes[at])

    def form(rater: str) -> str:
        shown, pictures = [], dict[str, int]()
        for number, swapped in tasks[rater]:
            task, url = dict(every[number].shown), picture(every[number].sentence)
            if swapped and "texts" in task:
                task["texts"] = task["texts"][::-1]
            shown.append({**task, "picture": pictures.setdefault(url, len(pictures))})
        data: dict[str, object] = {**head, "rater": rater, **about, "texts": texts}
        data |= {"tasks": shown, "page_sizes": [*map(len, pages[rater])]}
        data |= {"pictures": list(pictures), "categories": list(CATEGORIES)}
        data |= {"final_mark": FINAL_MARK, "dense_scripts": DENSE_SCRIPTS}
        data |= {"short_shares": SHORT_SHARES.get(plan.kind)}
        return html_page(texts["title"], _PACKAGE, "form", data, texts["lang"], _SCRIPTS)

    largest = 0
    with replacing(plan.folder) as folder:
        for rater in tqdm(pages, "forms", leave=False, disable=None):
            page = form(rater)
            write_text(folder / FORMS / f"{rater}.html", page)
            largest = max(largest, len(page))
        if controls:
            rows = [(c.secret["control"], picture(c.sentence), c.shown["text"]) for c in controls]
            write_text(folder / CONTROLS_PAGE, html_page("Controls", _PACKAGE, "controls", rows))
        write_text(folder / KEY, json.dumps({**head, **key}, ensure_ascii=False) + "\n")
    if largest > _MAIL_BYTES:
        warn(
            f"a form has {largest / 10**6:.0f} MB, which is much for a mail. "
            "More --raters make them smaller"
        )
    vet = f" First look through {plan.folder / CONTROLS_PAGE}." if controls else ""
    return (
        f"wrote {len(pages):,} forms with {len(items):,} items to {plan.folder / FORMS}. Send "
        f"each rater one, and keep {plan.folder / KEY} to yourself.{vet}"
    )
