"""Lists the public interface, one fact a line. A release stores its list, and no line may go."""

import argparse
import dataclasses
import inspect
import re
from pathlib import Path

import fairseq_mmt

SCRIPTS = ("examples/_run.sh", "preprocess/prepare_multi30k.sh")


def public_interface():
    return sorted({*_commands(), *_fairseq_flags(), *_script_flags(), *_python_names()})


def _commands(parser=None, command="fairseq-mmt"):
    from fairseq_mmt.cli.main import _parser

    for action in (parser or _parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _commands(subparser, f"{command} {name}")
            continue
        for flag in set(action.option_strings) - {"-h", "--help"}:
            yield f"{command} {flag}" + " (a switch)" * (action.nargs == 0)
            if action.default not in (None, False, []):
                yield f"{command} {flag} defaults to {action.default}"
            elif stated := re.search(r"\(default: (\w+)[,)]", action.help or ""):
                # One that depends on other flags is chosen later, and the help names it first.
                yield f"{command} {flag} defaults to {stated[1]}"
        if not isinstance(action.choices, range | None):
            for choice in action.choices:
                yield " ".join([command, *action.option_strings[:1], choice])


def _fairseq_flags():
    from fairseq.criterions import CRITERION_DATACLASS_REGISTRY
    from fairseq.models import MODEL_DATACLASS_REGISTRY
    from fairseq.optim import OPTIMIZER_DATACLASS_REGISTRY
    from fairseq.tasks import TASK_DATACLASS_REGISTRY

    import fairseq_mmt.extend  # noqa: F401

    for kind, registry in {
        "--arch": MODEL_DATACLASS_REGISTRY,
        "--task": TASK_DATACLASS_REGISTRY,
        "--criterion": CRITERION_DATACLASS_REGISTRY,
        "--optimizer": OPTIMIZER_DATACLASS_REGISTRY,
    }.items():
        for name, config in registry.items():
            ours = [each for each in config.__mro__ if each.__module__.startswith("fairseq_mmt")]
            for field in (field for each in ours for field in inspect.get_annotations(each)):
                yield f"{kind} {name} --{field.replace('_', '-')} {getattr(config, field)}"


def _script_flags():
    for script in SCRIPTS:
        text = (Path(fairseq_mmt.__file__).parents[1] / script).read_text()
        usage = text.partition("<<USAGE")[2].partition("\nUSAGE")[0]
        yield from (f"{script} {flag}" for flag in re.findall(r"--[a-z][a-z0-9-]+", usage))


def _python_names():
    from fairseq_mmt import extend

    for module in (fairseq_mmt, extend):
        for name in module.__all__:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))


def _described(name, thing):
    yield name
    if inspect.isroutine(thing):
        yield from _parameters(name, thing)
    elif inspect.isclass(thing):
        if name != "fairseq_mmt.Translator":  # it is made with load
            yield from _parameters(name, thing)
        if dataclasses.is_dataclass(thing):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(thing))
        for own in thing.__mro__:
            for member in vars(own) if own.__module__.startswith("fairseq_mmt") else ():
                if not member.startswith("_"):
                    yield from _described(f"{name}.{member}", getattr(thing, member))


def _parameters(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception has no signature
        return
    for position, each in enumerate(parameters):
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name}({each.name}) is at {position}"
        if each.default is not each.empty:
            yield f"{name}({each.name}) is optional"
