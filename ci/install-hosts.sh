#!/bin/sh
# Install the agent CLIs that the host tests drive. Usage: ci/install-hosts.sh PREFIX, then set EVALKIT_HOSTS=PREFIX.
set -eu

prefix=${1:?usage: ci/install-hosts.sh PREFIX}
# The versions that evalkit/routers/hosts/rules.py describes. A test fails if the two disagree.
packages="@openai/codex@0.183.0 opencode-ai@1.19.6 @anthropic-ai/claude-code@2.1.361"

if [ "$(cat "$prefix/installed" 2>/dev/null)" = "$packages" ]; then
    exit 0
fi
mkdir -p "$prefix"
# No install script runs: the tests call the native binaries of the platform packages.
# shellcheck disable=SC2086
npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --save-exact $packages
echo "$packages" >"$prefix/installed"
