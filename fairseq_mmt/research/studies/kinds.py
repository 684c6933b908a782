"""The kinds of study: what each asks, and its defaults."""

from typing import NamedTuple

# Frank et al. 2018, section 4.1.
CATEGORIES = {
    "lexical": "Lexical ambiguity",
    "conjunction": "Conjunction ambiguity",
    "gender": "Gender ambiguity",
    "source_inaccurate": "English description inaccurate",
    "too_literal": "Original translation too literal",
    "inaccurate": "Original translation inaccurate",
}
SCALES = {"rating": (1, 7), "direct": (0, 100)}
_KEPT = "This browser keeps your answers if you close the page."
_WRITING_TEXTS = {
    "keys": f"Tab moves on, and Ctrl+Enter turns the page. {_KEPT}",
    "lacks_text": "The translation is empty.",
    "lacks_whole": "Your text is short. Finish it, or tick that it is the whole sentence.",
    "whole": "This is the whole sentence",
}
COMMON_TEXTS = {
    "title": "Sentences and pictures",
    "start": "Start",
    "back": "Back",
    "next": "Next",
    "save": "Save my answers",
    "progress": "{done} of {total} answered",
    "keys": f"Number keys choose, and Enter turns the page. {_KEPT}",
    "unanswered": "Please answer everything on this page.",
    "lacks_answer": "An answer is missing.",
    "restart": "Start over",
    "restart_question": "This erases all your answers in this browser.",
    "erase": "Erase them",
    "keep": "Keep them",
    "finished": "That is all. Thank you! Please save your answers, and send the file back.",
    "not_kept": "This browser does not keep answers. Save them before you close the page.",
    "picture": "The picture",
    "source": "Original sentence",
}


class Kind(NamedTuple):
    summary: str
    items: int | None
    raters: int
    answers_per_item: int
    texts: dict[str, str]


KINDS = {
    "pairwise": Kind(
        "which of two translations is more adequate, a system's or the baseline's",
        items=50,
        raters=1,
        answers_per_item=1,
        texts={
            "instructions": "You will see a picture, a sentence about it, and two translations. "
            "Choose the one that better keeps the meaning of the sentence, given the picture.",
            "question": "Which translation keeps the meaning better?",
            "tie": "They are equally good, or equally bad",
        },
    ),
    "rating": Kind(
        "how well translations and independent descriptions fit their picture, from 1 to 7",
        items=100,
        raters=50,
        answers_per_item=10,
        texts={
            "instructions": "Rate how well each sentence describes its picture, from 1 to 7. "
            "Give 1 to a sentence that has nothing to do with the picture.",
            "question": "How well does the sentence describe the picture?",
            "low": "1: not at all",
            "high": "7: perfectly",
        },
    ),
    "direct": Kind(
        "direct assessment of each system's translations, on a slider",
        items=100,
        raters=1,
        answers_per_item=1,
        texts={
            "instructions": "You will see a picture, a sentence about it, and a translation. Move "
            "the slider to say how well the translation keeps the meaning of the sentence.",
            "question": "How well does the translation keep the meaning?",
            "keys": f"The arrow keys move the slider, and Enter turns the page. {_KEPT}",
            "translation": "Translation",
            "lacks_answer": "Move or tap the slider.",
            "low": "Not at all",
            "high": "Perfectly",
        },
    ),
    "post-editing": Kind(
        "correcting translations with the picture at hand",
        items=None,
        raters=1,
        answers_per_item=1,
        texts={
            "instructions": "Look at the picture, and correct what is wrong in the translation. "
            "Leave matters of taste alone. If you change something, tick the reason.",
            "question": "Correct the translation, or leave it as it is",
            "why": "Why did you change it?",
            "lacks_reason": "Tick a reason for your change.",
            **_WRITING_TEXTS,
            **CATEGORIES,
        },
    ),
    "translation": Kind(
        "translating from scratch with the picture, and saying whether it was needed",
        items=None,
        raters=1,
        answers_per_item=1,
        texts={
            "instructions": "Translate each sentence, with its picture at hand. Then say whether "
            "you needed the picture, for any reason.",
            "question": "Your translation",
            "needed": "Was the picture needed?",
            "yes": "Yes",
            "no": "No",
            "lacks_needed": "Say whether the picture was needed.",
            **_WRITING_TEXTS,
        },
    ),
}
