#!/usr/bin/env bash
# Makes .venv and installs this checkout into it, with the extras that are named: install.sh dev
# VENV names another environment, which may exist already; PYTHON names the interpreter.
# TORCH is cpu, gpu, or none for an install that translates only through a server.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=${VENV:-$root/.venv}
[[ $venv == /* ]] || venv=$PWD/$venv
extras=${1:-}
torch=${TORCH:-}
if [[ ! $torch =~ ^(cpu|gpu|none|)$ ]]; then
  echo "error: TORCH must be cpu, gpu, none or unset, but is $torch." >&2
  exit 1
fi

# It says from which checkout and requirements the last install was, and with which torch.
stamp=$venv/.fairseq_mmt_installed
state="$root $(cat "$root/pyproject.toml" "$root/requirements.lock" | cksum) [$extras"
if grep -sF "$state" "$stamp" | grep -qE "] ${torch:-(cpu|gpu|any)}$"; then exit 0; fi

version_of() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null || true; }
has() { "$venv/bin/python" -c "import importlib.metadata as m; m.version('$1')" 2>/dev/null; }

if [ ! -x "$venv/bin/python" ]; then
  for python in ${PYTHON:-python3.12 python3.11 python3}; do
    case $(version_of "$python") in 3.11 | 3.12) "$python" -m venv "$venv" && break ;; esac
  done
  if [ ! -x "$venv/bin/python" ]; then
    echo "error: this needs Python 3.11 or 3.12. Name one with PYTHON=, or see docs/install.md." >&2
    exit 1
  fi
  touch "$venv/.fairseq_mmt_locked" # an environment of the user's keeps its own versions
fi

rm -f "$stamp"
echo "Installing into $venv. The first time takes some minutes." >&2
pip=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
uv=$(command -v uv || { "${pip[@]}" uv && echo "$venv/bin/uv"; } || true)
# From the checkout, since the installers take a space in a file's path for the end of it.
cd "$root"
[ ! -f "$venv/.fairseq_mmt_locked" ] || locked=(--constraint requirements.lock)

# pip is the second try, since uv does not read its settings, such as a company's mirror.
add() {
  set -- ${locked[@]+"${locked[@]}"} "$@"
  [ -n "$uv" ] && UV_SYSTEM_CERTS=1 "$uv" pip install --quiet --compile-bytecode \
    --python "$venv/bin/python" "$@" || "${pip[@]}" --retries 1 "$@"
}

if [ "$torch" = none ]; then
  add --requirement requirements-server.txt
  add --no-deps --editable .
else
  builds=(torch torchvision torchaudio)
  cpu=(--no-deps --index-url "${TORCH_INDEX_URL:-https://download.pytorch.org/whl/cpu}")
  if [ -n "$torch" ] && has torch && [ -n "${locked:-}" ]; then
    "$venv/bin/python" -m pip uninstall --quiet --yes "${builds[@]}"
  fi
  if [ "$torch" = cpu ]; then
    add "${cpu[@]}" "${builds[@]}"
  elif [ -z "$torch" ] && [ "$(uname -s)" = Linux ] && ! has torch &&
    ! command -v nvidia-smi >/dev/null; then
    if add "${cpu[@]}" "${builds[@]}" 2>/dev/null; then
      echo "No GPU was found, so torch is its CPU build. For the other, set TORCH=gpu." >&2
    else
      echo "torch's CPU build is out of reach, so this takes the larger, default one." >&2
    fi
  fi
  if [ "$(version_of "$venv/bin/python")" = 3.11 ] && ! has fairseq-fixed; then
    # It has no wheel for 3.11, and an isolated build would download a second torch.
    add --upgrade setuptools wheel
    add torch torchvision numpy cython
    add --no-deps --no-build-isolation fairseq-fixed==0.12.3.1
  fi
  add --editable ".${extras:+[$extras]}"
fi

# Outside the checkout, fairseq looks for --user-dir fairseq_mmt beside its own folder, and imports
# the tasks that are listed there. With no __init__.py here, Python takes them from the checkout.
site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
mkdir -p "$site/fairseq_mmt/tasks"
touch "$site/fairseq_mmt/tasks/multimodal_translation.py"
echo "$state] ${torch:-any}" >"$stamp"
