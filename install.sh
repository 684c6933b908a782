#!/usr/bin/env bash
# Makes .venv and installs this checkout into it, with the extras that are named: install.sh dev
# VENV names another environment, which may exist already; PYTHON names the interpreter.
# TORCH=cpu takes the small build of torch that has no GPU code.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=${VENV:-$root/.venv}
extras=${1:-}
if [ "${TORCH:-cpu}" != cpu ]; then
  echo "error: TORCH must be cpu or unset, but is $TORCH." >&2
  exit 1
fi

# One line for each set of extras that is installed from this checkout and these requirements.
stamp=$venv/.fairseq_mmt_installed
state="$root $(cksum <"$root/pyproject.toml")"
if grep -qsF "$state [$extras" "$stamp"; then exit 0; fi

version_of() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null || true; }

if [ ! -x "$venv/bin/python" ]; then
  for python in ${PYTHON:-python3.12 python3.11 python3}; do
    case $(version_of "$python") in 3.11 | 3.12) "$python" -m venv "$venv" && break ;; esac
  done
  if [ ! -x "$venv/bin/python" ]; then
    echo "error: this needs Python 3.11 or 3.12. Name one with PYTHON=, or see docs/install.md." >&2
    exit 1
  fi
fi

echo "Installing into $venv. The first time takes some minutes." >&2
pip=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
if [ "${TORCH:-}" = cpu ]; then
  "${pip[@]}" --index-url "${TORCH_INDEX_URL:-https://download.pytorch.org/whl/cpu}" torch torchvision torchaudio
elif [ "$(uname -s)" = Linux ] && ! command -v nvidia-smi >/dev/null && ! "$venv/bin/python" -m pip show -qq torch; then
  echo "This machine seems to have no GPU. To save gigabytes, stop and run again with TORCH=cpu." >&2
fi
if [ "$(version_of "$venv/bin/python")" = 3.11 ] && ! "$venv/bin/python" -m pip show -qq fairseq-fixed; then
  # It has no wheel for 3.11, and an isolated build would download a second torch.
  "${pip[@]}" --upgrade pip setuptools wheel
  "${pip[@]}" torch torchvision numpy cython
  "${pip[@]}" --no-deps --no-build-isolation fairseq-fixed==0.12.3.1
fi
"${pip[@]}" --editable "$root${extras:+[$extras]}"

# Outside the checkout, fairseq looks for --user-dir fairseq_mmt beside its own folder, and imports
# the tasks that are listed there. With no __init__.py here, Python takes them from the checkout.
site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
mkdir -p "$site/fairseq_mmt/tasks"
touch "$site/fairseq_mmt/tasks/multimodal_translation.py"
echo "$state [$extras]" >>"$stamp"
