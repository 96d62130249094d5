#!/usr/bin/env bash
# Installs the agents that this folder's suites run, away from any that you use yourself.
set -euo pipefail
folder=${CURFEW_TEST_TOOLS:-$HOME/.cache/curfew-test}/agents
npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
# The one install script that is needed. It puts this platform's program in place.
node "$folder/node_modules/@anthropic-ai/claude-code/install.cjs"
