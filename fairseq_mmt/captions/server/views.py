"""A translation as the page shows it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from fairseq_mmt.captions.requests import Translation
from fairseq_mmt.captions.server.wording import for_the_page
from fairseq_mmt.common.errors import InputError, JobNote

View = Mapping[str, Any]
_OF_A_CHANGE = ("word", "position", "chosen", "instead_of", "reason")


def view_of(found: Translation | InputError) -> View:
    """Without the empty parts, since the page gets thousands."""
    if isinstance(found, InputError):
        return {"error": str(found)}
    changes = [{name: getattr(each, name) for name in _OF_A_CHANGE} for each in found.changes]
    parts = {
        "notes": [note for note in found.notes if not isinstance(note, JobNote)],
        "job_notes": [str(note) for note in found.notes if isinstance(note, JobNote)],
        "changes": changes,
        "without_picture": found.without_picture != found.text and found.without_picture,
        "ambiguous": [asdict(each) for each in found.ambiguous],
    }
    return {"text": found.text} | {name: part for name, part in parts.items() if part}


def reworded(view: View, has_files_dialog: bool = False) -> View:
    """With messages that name no flag. What is stored, and so downloaded, keeps the command's."""
    messages: dict[str, str | list[str]] = {
        name: [for_the_page(note, has_files_dialog) for note in view[name]]
        for name in ("notes", "job_notes")
        if name in view
    }
    if "error" in view:
        messages["error"] = for_the_page(view["error"], has_files_dialog)
    return {**view, **messages}
