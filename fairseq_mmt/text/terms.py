"""How a source gives a term to a pretrained translator that was fine-tuned to take one."""

TERMS_SUFFIX = "_explicit_terms"  # of such a model's architecture


def given_term(term: str) -> str:
    """The text to put after a source's word, to ask for ``term`` as its translation."""
    return f" = {term} |"
