#!/bin/sh
# Pin the image's Python packages anew, with uv. Pins that still fit are kept, unless --upgrade is given.
set -eu
cd "$(dirname "$0")"

pin() {
    uv pip compile --quiet --python-version "$(cat ../.python-version)" --python-platform linux --no-annotate \
        --custom-compile-command deploy/pin.sh "$@"
}

pin ../pyproject.toml --extra s3 --output-file requirements.txt "$@"
# What builds this package, and openTSNE on arm64.
printf '%s\n' cython hatchling numpy setuptools wheel |
    pin - --constraint requirements.txt --output-file build-requirements.txt "$@"
