"""A translation as the page shows it."""

from fairseq_mmt.captions.requests import Explanation, Outcome
from fairseq_mmt.captions.server.wording import for_the_page
from fairseq_mmt.common.errors import JobNote

_OF_A_CHANGE = ("word", "position", "chosen", "instead_of", "reason")


class View(Explanation, total=False):
    """An ``Outcome`` under the keys that the page reads and a review stores."""

    text: str
    job_notes: list[str]
    error: str


def view_of(outcome: Outcome) -> View:
    """Leaves out the empty parts, since the page gets thousands of these."""
    if outcome.error is not None:
        return {"error": outcome.error}
    view, details = View(text=outcome.text), outcome.details
    if notes := [note for note in outcome.notes if not isinstance(note, JobNote)]:
        view["notes"] = notes
    if job_notes := [str(note) for note in outcome.notes if isinstance(note, JobNote)]:
        view["job_notes"] = job_notes
    if changes := details.get("changes"):
        view["changes"] = [{name: change[name] for name in _OF_A_CHANGE} for change in changes]
    if details.get("without_picture", "") not in ("", outcome.text):
        view["without_picture"] = details["without_picture"]
    if ambiguous := details.get("ambiguous"):
        view["ambiguous"] = ambiguous
    return view


def reworded(view: View, has_files_dialog: bool = False) -> View:
    """A copy whose messages name no flag. Stored and downloaded ones keep the flags."""
    view = view.copy()
    for name in ("notes", "job_notes"):
        if name in view:
            view[name] = [for_the_page(note, has_files_dialog) for note in view[name]]
    if "error" in view:
        view["error"] = for_the_page(view["error"], has_files_dialog)
    return view
