"""How chat models mark their thoughts and turns, which servers often leave in a reply."""

import regex

_THOUGHTS = regex.compile(
    r"""(?sx) ^.* (?:
        </(?:\w+:)?(?:think|thinking|thought)>
        | \[/THINK\]      # Mistral
        | ◁/think▷        # Kimi
        | <channel\|>     # Gemma 4
        | <\|message\|>   # gpt-oss, before each part of a reply
        | <\|END_THINKING\|>
    )"""
)
_CONTROL_TOKEN = regex.compile(
    r"<[|｜][\w▁]+[|｜]>|<\w+\|>|<(?:start|end)_of_\w+>|</?(?:s|[be]os|pad|answer)>"
)
# GLM's <|end_of_box|> may close a part of the sentence, and its turn ends with <|user|>.
_END_OF_TURN = regex.compile(r"(?i)(?!.*box).*(?:end|eo[stm]|return|<turn|/s>|user)")


def visible_text(reply: str, source: str) -> tuple[str, bool]:
    """A reply with no thoughts or control tokens, and whether one of those ended its turn.

    What a model writes on after its turn is dropped. A token that the source holds is text.
    """
    text = _THOUGHTS.sub("", reply)
    tokens = [token for token in _CONTROL_TOKEN.findall(text) if token not in source]
    end = next(filter(_END_OF_TURN.match, tokens), None)
    if end:
        text = text.partition(end)[0]
    for token in tokens:
        text = text.replace(token, "")
    return text.strip(), end is not None
