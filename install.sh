#!/usr/bin/env bash
# Makes .venv and installs this checkout into it, with the extras that are named: install.sh dev
# The extra train, which has everything, is added unless the smaller local is named.
# VENV names another environment, which may exist already; PYTHON names the interpreter.
# TORCH is cpu, gpu, or none for an install that translates only through a server.
set -euo pipefail
fail() {
  echo "error: $*" >&2
  exit 1
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=${VENV:-$root/.venv}
[[ $venv == /* ]] || venv=$PWD/$venv
extras=${1:-}
[[ ,$extras, == *,local,* ]] || extras=train${extras:+,$extras}
torch=${TORCH:-}
[[ $torch =~ ^(cpu|gpu|none|)$ ]] || fail "TORCH must be cpu, gpu, none or unset, but is $torch."

# It says from which checkout and requirements the last install was, and with which torch.
stamp=$venv/.fairseq_mmt_installed
state="$root $(cat "$root/pyproject.toml" "$root/requirements.lock" | cksum) [$extras"
if [ -x "$venv/bin/python" ] && grep -sF "$state" "$stamp" | grep -qE "] ${torch:-(cpu|gpu|any)}$"; then
  exit 0
fi

version_of() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null || true; }
has() { "$venv/bin/python" -c "import importlib.metadata as m; m.version('$1')" 2>/dev/null; }

# venv makes the links to the interpreter, then pip, then the activation script.
is_half_made() { [ -f "$venv/pyvenv.cfg" ] && [ ! -f "$venv/bin/activate" ] && ! has pip; }
has_lost_python() { [ -L "$venv/bin/python" ] && [ ! -e "$venv/bin/python" ]; }
# Run again, venv would keep the old links.
unlink_python() { rm -f "$venv"/bin/python "$venv"/bin/python3 "$venv"/bin/python3.*; }

make_venv() {
  local python version pythons=(python3.12 python3.11 python3) is_new=
  local problem="this needs Python 3.11 or 3.12. Name one with PYTHON=, or see docs/install.md."
  [ -z "${PYTHON:-}" ] || pythons=("$PYTHON")
  [ -e "$venv" ] || [ -L "$venv" ] || is_new=yes
  for python in "${pythons[@]}"; do
    version=$(version_of "$python")
    [[ $version =~ ^3\.1[12]$ ]] || continue
    if "$python" -m venv "$venv" >&2; then return; fi
    if [ -n "$is_new" ]; then rm -rf "$venv"; elif is_half_made; then unlink_python; fi
    problem="$python cannot make an environment in $venv. If it lacks ensurepip, as on Debian and"
    problem+=" Ubuntu, run: sudo apt install python$version-venv. Then run this again."
  done
  fail "$problem"
}

if has_lost_python && [ ! -f "$venv/.fairseq_mmt_locked" ]; then
  fail "the interpreter of $venv is gone. Install it again, or name a new folder with VENV=."
fi
if is_half_made || has_lost_python; then unlink_python; fi
if [ ! -x "$venv/bin/python" ]; then
  make_venv
  touch "$venv/.fairseq_mmt_locked" # an environment of the user's keeps its own versions
fi
command -v uv >/dev/null || has pip || "$venv/bin/python" -m ensurepip >/dev/null ||
  fail "$venv has no pip. Install pip into it, or uv, or name a new folder with VENV=."

# fairseq has no wheel for 3.11.
compiles_fairseq=
if [ "$torch" != none ] && [[ ,$extras, =~ ,(train|dev), ]] &&
  [ "$(version_of "$venv/bin/python")" = 3.11 ] && ! has fairseq-fixed; then
  compiles_fairseq=yes
  compiler=${CXX:-c++}
  headers=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  command -v "${compiler%% *}" >/dev/null && [ -f "$headers/Python.h" ] ||
    fail "on Python 3.11, fairseq is compiled, which needs a C++ compiler and Python's headers." \
      "On Debian or Ubuntu, run: sudo apt install g++ python3.11-dev. Python 3.12 needs neither."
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
  add --editable .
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
  if [ "$torch" = gpu ] || { [ -z "$torch" ] && command -v nvidia-smi >/dev/null; }; then
    extras+=,gpu
  fi
  if [ -n "$compiles_fairseq" ]; then
    # An isolated build would download a second torch.
    add --upgrade setuptools wheel
    add torch torchvision numpy cython
    add --no-deps --no-build-isolation fairseq-fixed==0.12.3.1
  fi
  add --editable ".[$extras]"
fi

# Outside the checkout, fairseq looks for --user-dir fairseq_mmt beside its own folder, and imports
# the tasks that are listed there. With no __init__.py here, Python takes them from the checkout.
site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
mkdir -p "$site/fairseq_mmt/tasks"
touch "$site/fairseq_mmt/tasks/multimodal_translation.py"
echo "$state] ${torch:-any}" >"$stamp"
