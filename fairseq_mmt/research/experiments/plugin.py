"""Loads the plugin, and a user's own methods, outside fairseq's commands."""

import argparse
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.workarounds import quiet_import


def load_plugin(user_dir: Path | None) -> None:
    if user_dir and not (user_dir / "__init__.py").is_file():
        raise InputError(f"--user-dir must be a folder with an __init__.py, but is {user_dir}.")
    with quiet_import():
        from fairseq.utils import import_user_module

        import fairseq_mmt.tasks  # noqa: F401

        if user_dir and user_dir.name != "fairseq_mmt":
            import_user_module(argparse.Namespace(user_dir=str(user_dir)))
