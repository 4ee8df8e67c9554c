#!/usr/bin/env bash
# Writes the manual pages, from docs/command-line.md and the daemons' own --help.
# Usage: packaging/man-pages.sh BIN_FOLDER MAN_FOLDER
set -euo pipefail
umask 022
bin=$1 man=$2
source=$(dirname "$0")/..
version=$("$bin/kindling" --version)
mkdir -p "$man"/man{1,8}

# page NAME SECTION SUMMARY: the rest of it is Markdown on standard input.
page() {
  {
    printf '# NAME\n\n%s - %s\n\n' "$1" "$3"
    cat
    printf '\n# SEE ALSO\n\nThe other programs of Kindling, and its manual in share/doc/kindling/docs.\n'
  } | lowdown -s -Tman --out-no-smarty --nroff-nolinks -M "title=${1^^}" -M "section=$2" \
    -M "source=$version" -o "$man/man$2/$1.$2"
}

# Tables become definition lists: troff cannot fit long options into columns, and lowdown ends a
# cell at an escaped bar.
tables_to_lists() {
  sed -E '/^\|-/d; /^\| / { s/^\| (.*) \|$/\1\n/; s/ \| /\n: /g; s/\\\|/|/g; }'
}

sed '1s/.*/# DESCRIPTION/' "$source/docs/command-line.md" | tables_to_lists |
  page kindling 1 "submit, show and end Spark jobs"
echo ".so man1/kindling.1" >"$man/man1/kindling-submit.1"

for role in master worker; do
  page "kindling-$role" 8 "the $role of a Spark standalone cluster" <<END
# DESCRIPTION

Runs in the foreground, and logs to standard error. Its settings are those of *spark-defaults.conf*
in the folder SPARK_CONF_DIR, or else in *conf/* of the installation, which is */etc/kindling* in
Debian's package. *configuration.md* in the manual lists them, and *operations.md* the signals.

# OPTIONS

\`\`\`
$(PATH=$bin "kindling-$role" --help | tail -n +2)
\`\`\`
END
done
