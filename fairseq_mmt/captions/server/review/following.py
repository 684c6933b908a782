"""Brings a review's stored rows up to date with its input, so that each edit stays on its row."""

import secrets
from collections.abc import Sequence

from fairseq_mmt.captions.corrections.edits import OTHER_CELLS, Edit, is_same_text, text_hash
from fairseq_mmt.captions.corrections.identity import Identity
from fairseq_mmt.captions.corrections.matching import matches
from fairseq_mmt.captions.server.review.origins import Origins
from fairseq_mmt.captions.server.review.reading import Caption
from fairseq_mmt.captions.server.review.store import StoredRow


def followed(
    stored: Sequence[StoredRow], captions: Sequence[Caption], origins: Origins
) -> list[StoredRow]:
    """For each caption, the row that it was before, or a new one."""
    earlier = _earlier_rows(stored, captions)
    # An edit whose picture was renamed finds its row only once that picture is there.
    claimed = {row.id for row in earlier.values()}
    set_aside = [row for row in stored if row.edit.text and row.id not in claimed]
    failed = [
        at
        for at, row in earlier.items()
        if row.made.keys() == {"error"} and row.edit.text is None and captions[at].picture_stamp
    ]
    for at, row in _earlier_rows(set_aside, [captions[at] for at in failed]).items():
        if row.identity.source != captions[failed[at]].identity.source:
            earlier[failed[at]] = row
    rows = []
    for at, caption in enumerate(captions):
        parts = {"identity": caption.identity, "cells": caption.cells, "caption": caption.text}
        parts["picture_name"] = caption.picture_name
        if at in earlier:
            row = earlier[at].but(**parts)
        else:
            row = StoredRow.model_validate({"id": secrets.token_hex(8), **parts})
        row = _with_file_s_translation(row, caption, origins)
        rows.append(row.but(edit=_beside_picture(row.edit, caption)))
    return rows


def _earlier_rows(stored: Sequence[StoredRow], captions: Sequence[Caption]) -> dict[int, StoredRow]:
    """Stored rows by their caption's index. An edit is doubted if its row may be another."""
    wholes = {caption.whole_of_version_1: caption.identity.whole for caption in captions}

    def identity(row: StoredRow) -> Identity:
        whole = wholes.get(row.identity.whole, row.identity.whole)
        return row.identity._replace(whole=whole, picture=row.edit.picture_hash)

    now, rows = [caption.identity for caption in captions], {}
    matched = matches([*map(identity, stored)], now, lambda at: captions[at].picture_hash())
    for at, match in matched.items():
        row, cells = stored[match.earlier], captions[at].cells
        has_other_cells = any(row.cells[key] != cells[key] for key in row.cells.keys() & cells)
        if not match.is_sure and has_other_cells and row.edit.text is not None:
            row = row.but(edit=row.edit.doubted(OTHER_CELLS))
        rows[at] = row
    return rows


def _beside_picture(edit: Edit, caption: Caption) -> Edit:
    """The edit, doubted if its picture has changed. Only a file with a new stamp is read."""
    if edit.text is None or caption.picture_stamp in ("", edit.picture_stamp):
        return edit
    if not edit.is_of_unknown_origin:  # nobody may have looked at that
        edit = edit.beside_picture(caption.picture_hash())
    return edit.but(picture_stamp=caption.picture_stamp)


def _with_file_s_translation(row: StoredRow, caption: Caption, origins: Origins) -> StoredRow:
    """The row with a correction that the input holds, if that is an output and the text is new."""
    text, hashed = caption.translation, text_hash(caption.translation)
    if not text or hashed == row.in_file:
        return row
    ours = filter(None, (row.edit.text, row.made.get("text")))
    is_news = hashed not in row.downloaded and not any(is_same_text(text, known) for known in ours)
    edit = _merged(row, origins.edit_for(caption.identity, text), caption) if is_news else row.edit
    return row.but(in_file=hashed, edit=edit)


def _merged(row: StoredRow, from_file: Edit, caption: Caption) -> Edit:
    """The edit that wins, of the page's and the file's. Its doubt quotes the other."""
    on_page = row.edit
    if from_file.text is None:
        return on_page
    edit = from_file.but(revision=on_page.revision + 1, author="")
    if on_page.text and on_page.is_edited and text_hash(on_page.text) != row.in_file:
        if text_hash(on_page.text) not in row.downloaded:  # so it is later than the file
            return on_page.doubted(f"the opened file has another translation: {from_file.text}")
        doubt = f"taken from the opened file. On this page it was: {on_page.text}"
        edit = edit.but(doubt=doubt, is_edited=True, is_of_unknown_origin=False)
    if "text" in row.made:
        edit = edit.beside_translation(row.made["text"])
    if not edit.is_of_unknown_origin and not edit.picture_hash:
        edit.picture_hash = caption.picture_hash()
    return edit
