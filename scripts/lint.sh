#!/usr/bin/env bash
# Checks the format and style of C++, shell, Python and JavaScript files: those named, or all.
# Usage: scripts/lint.sh [FILE...]
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

if (($#)); then
  listing=$(realpath --canonicalize-existing --relative-to="$KINDLING_SOURCE" -- "$@")
else
  listing=$(git -C "$KINDLING_SOURCE" ls-files --cached --others --exclude-standard)
fi
cd "$KINDLING_SOURCE"

cpp=() shell=() python=() typed=() javascript=()
while IFS= read -r file; do
  [[ -e $file ]] || continue # deleted, and not yet staged
  case $file in
    *.cc | *.c | *.h) cpp+=("$file") ;;
    *.sh | *.bash | *.sh.template | .ci/run | */postinst) shell+=("$file") ;;
    */test_*.py | tests/*/jobs/*.py) python+=("$file") ;;
    *.py) python+=("$file") typed+=("$file") ;;
    *.js) javascript+=("$file") ;;
  esac
done <<<"$listing"

failed=()
check() { "${@:2}" || failed+=("$1"); }

if ((${#shell[@]})); then
  check shellcheck shellcheck --external-sources "${shell[@]}"
fi
if ((${#python[@]})); then
  check black "$KINDLING_PYTHON" -m black --quiet --check --diff "${python[@]}"
  check flake8 "$KINDLING_PYTHON" -m flake8 --max-line-length=100 --extend-ignore=E203 "${python[@]}"
fi
if ((${#typed[@]})); then
  check mypy "$KINDLING_PYTHON" -m mypy --no-error-summary "${typed[@]}"
fi
if ((${#javascript[@]})); then
  check tsc node_modules/.bin/tsc --project src/ui
  check eslint node_modules/.bin/eslint "${javascript[@]}"
fi
if ((${#cpp[@]})); then
  check clang-format clang-format-22 --dry-run --Werror "${cpp[@]}"
  check clang-tidy "$KINDLING_PYTHON" scripts/tidy.py "${cpp[@]}"
fi

if ((${#failed[@]})); then
  echo "lint failed: ${failed[*]}" >&2
  exit 1
fi
echo "lint passed: ${#cpp[@]} C++, ${#shell[@]} shell, ${#python[@]} Python and" \
  "${#javascript[@]} JavaScript files"
