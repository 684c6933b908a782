"""Seeded properties: what is written is read back, and anything else ends in an InputError."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_mmt import Box, InputError, Region
from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.sentence_json import from_json, to_json
from fairseq_mmt.databin.corpora.entities import parse_boxes, parse_caption
from fairseq_mmt.databin.corpora.visual_genome import convert_visual_genome
from fairseq_mmt.databin.steps.importing.bottom_up import read_bottom_up
from fairseq_mmt.databin.steps.vector_sources import look_up
from fairseq_mmt.databin.stored.examples import Example, encode
from fairseq_mmt.databin.stored.links import LINK
from fairseq_mmt.research.experiments.grid import read_grid
from fairseq_mmt.research.metrics.lta_lists import read_lta_list
from fairseq_mmt.research.metrics.outputs import read_output
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.research.studies.spreadsheet import read_csv, write_csv
from fairseq_mmt.text.codec import Tokenizer
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import letters, tokenized

pytestmark = pytest.mark.quick

WORDS = st.lists(st.text("abcÄé'\"&.,-<", min_size=1, max_size=6), min_size=1, max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


@st.composite
def sentences(draw):
    words, regions = draw(WORDS), []
    for left in draw(st.sets(st.integers(0, 90), max_size=3)):
        tokens = sorted(draw(st.sets(st.integers(0, len(words) - 1), max_size=3)))
        label = draw(st.sampled_from(["", "hat", "body part"]))
        regions.append(Region(Box(left, 0.5, 99, 50), label, tuple(tokens), tuple(tokens[:1])))
    return Sentence(tuple(words), "é 1.jpg", (100, 50), tuple(regions))


@given(sentences())
def test_the_json_form_is_read_back(sentence):
    assert from_json(to_json(sentence), sentence.words, "here") == sentence


@given(
    st.sampled_from(["image", "size", "words", "regions", "box", "label", "tokens", "heads"]), JSON
)
def test_any_value_in_the_json_form_is_taken_or_named(key, value):
    region = {"box": [1, 1, 5, 5], "label": "hat", "tokens": [0], "heads": [0]}
    record = {"image": "a", "size": [9, 9], "words": ["hat"], "regions": [region]}
    (region if key in region else record)[key] = value
    try:
        sentence = from_json(json.dumps(record), ["hat"], "here")
    except InputError as error:
        assert str(error).startswith("here: ")
    else:
        assert all(r.box.area > 0 and {*r.heads} <= {*r.tokens} <= {0} for r in sentence.regions)


@given(sentences())
def test_tokenising_keeps_a_head_inside_its_word(sentence):
    heads = [sentence.words[head] for region in sentence.regions for head in region.heads]
    if not all(map(letters, heads)):
        with pytest.raises(InputError, match="only punctuation"):
            tokenized(sentence, Tokenizer("en"), "here")
        return
    moved = tokenized(sentence, Tokenizer("en"), "here")
    for old, new in zip(sentence.regions, moved.regions, strict=True):
        for before, after in zip(old.heads, new.heads, strict=True):
            assert "" != letters(unescape(moved.words[after])) in letters(sentence.words[before])


@given(st.lists(st.tuples(st.booleans(), WORDS), max_size=4))
def test_captions_give_back_their_phrases(parts):
    texts = [f"[/EN#7/people {' '.join(w)}]" if marked else " ".join(w) for marked, w in parts]
    caption = parse_caption(" ".join(texts))
    assert caption.words == [word for _, words in parts for word in words]
    phrases = [[caption.words[at] for at in phrase.words] for phrase in caption.phrases]
    assert phrases == [words for marked, words in parts if marked]


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=1, max_size=6), st.data())
def test_a_link_covers_exactly_its_words_pieces(words, data):
    head = data.draw(st.integers(0, len(words) - 1))
    pieces = np.array([count for count, _ in words])
    tokens = np.array([*np.repeat(10 + np.arange(len(words)), pieces), 2])
    example = Example(
        0, np.arange(len(words)), np.array([(head, 0, 0, 1, 1)], LINK), slice(0, 1), 0
    )
    found = encode(example.hiding(np.flatnonzero([hide for _, hide in words])), tokens, pieces, 3)
    expected = [[3] if hide else [10 + at] * count for at, (count, hide) in enumerate(words)]
    assert found.tokens.tolist() == [token for own in expected for token in own] + [2]
    start = sum(map(len, expected[:head]))
    assert found.example.links["token"].tolist() == [*range(start, start + len(expected[head]))]


@given(st.lists(WORDS.map(" ".join), min_size=1, max_size=5), st.randoms())
def test_a_generate_log_is_put_back_in_order(folder, lines, chance):
    blocks = [f"S-{n}\tx\nD-{n}\t-1\t{line}\nD-{n}\t-2\tworse\n" for n, line in enumerate(lines)]
    chance.shuffle(blocks)
    (folder / "log").write_text("2026 | INFO | begun\n" + "".join(blocks), "utf-8")
    assert read_output(folder / "log", len(lines), "here").lines == lines


@given(st.lists(st.text("=+-@'\",;a ä\n", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_csv_cells_stay_text_and_are_read_back(folder, names):
    rows = [{"participant": name, "item": "1", "system": "s", "score": 5} for name in names]
    write_csv(folder / "out.csv", rows)
    assert read_csv([folder / "out.csv"]).rows == rows
    assert not any(f'\r\n"{sign}'.encode() in (folder / "out.csv").read_bytes() for sign in "=+-@")


XML = "<a><size><width>9</width><height>9</height></size><object><name>1</name><bndbox>"
XML += "<xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></object></a>"
TEST_SET = TestSet("here", "de", [["ein hut"]], [1], 1)
READERS = {
    "vectors.vec": ("2 2\nhat 0.1 0.2\ncap 1 2\n", lambda path: look_up(str(path), ["hat"])),
    "vectors.bin": ("1 2\nhat abcdefgh\n", lambda path: look_up(str(path), ["hat"])),
    "boxes.xml": (XML, lambda path: parse_boxes(path.read_bytes(), "here")),
    "list.txt": ("hat hut 0\n", lambda path: read_lta_list(path, TEST_SET)),
    "pipes.txt": ("hat | hut | a hat | ein hut | 1.jpg\n", lambda p: read_lta_list(p, TEST_SET)),
    "ratings.csv": ("rater,item,type,length,rating\na,1,control,3,1\n", lambda p: read_csv([p])),
    "boxes.tsv": (
        "1\t9\t9\t1\tAAAAAAAAAAAAAKBAAACgQA==\tAACAPw==\n",
        lambda path: list(read_bottom_up(path, ["1"], [])),
    ),
    "genome.tsv": (
        "1\t2\t3\t4\t5\ta hat\tein hut\n",
        lambda path: [
            convert_visual_genome(path, str(path.parent / "vg"), "hi"),
            *(each.unlink() for each in path.parent.glob("vg.*")),
        ],
    ),
    "input.jsonl": (
        '{"sentence": "a hat", "image": "1.jpg"}\n',
        lambda path: [
            row.request for row in open_form(path, Columns(None, None, path)).rows() if row.request
        ],
    ),
    "grid.yaml": (
        "out: o\ndata:\n  d: {prepare: {bpe: 9}}\nruns:\n"
        "- {data: d, systems: [text_only], langs: de}\n",
        read_grid,
    ),
}


@pytest.mark.parametrize("name", READERS)
@given(
    st.integers(0, 150),
    st.integers(0, 9),
    st.binary(max_size=3) | st.text("09-\t\n ,:[{|", max_size=4).map(str.encode),
)
def test_a_damaged_file_is_read_or_refused_by_name(folder, name, start, length, junk):
    (clean, read), path = READERS[name], folder / name
    path.write_text(clean)
    assert read(path)
    start %= len(clean)
    path.write_bytes(clean.encode()[:start] + junk + clean.encode()[start + length :])
    try:
        read(path)
    except InputError as error:
        assert name in str(error) or "here" in str(error)
