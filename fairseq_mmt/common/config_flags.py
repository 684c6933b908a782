"""Declares the fields of a config, which fairseq turns into flags."""

from dataclasses import field
from typing import TypeVar

_Value = TypeVar("_Value")


def flag(default: _Value, help_text: str) -> _Value:
    return field(default=default, metadata={"help": help_text})
