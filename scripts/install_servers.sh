#!/bin/sh
# Install PostgreSQL and Temporal from conda-forge into the virtual environment, unless they are already there.
set -eu

prefix="$(cd "${1:-.venv}" && pwd)/servers"
PATH="$PATH:$prefix/bin:$(printf '%s:' /usr/lib/postgresql/*/bin)"
PATH="${PATH%:}"

packages=""
command -v initdb >/dev/null || packages="postgresql"
command -v temporal >/dev/null || packages="$packages temporalio-cli"
[ -n "$packages" ] || exit 0

if ! installer="$(command -v micromamba || command -v mamba || command -v conda)"; then
    echo "Put initdb and temporal on the PATH, or install micromamba and run this again." >&2
    exit 1
fi
[ -d "$prefix/conda-meta" ] && action=install || action=create
# shellcheck disable=SC2086 # one word for each package
"$installer" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages
