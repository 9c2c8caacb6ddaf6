name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v7
        with:
          node-version: "24"
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: pretrained-models-${{ matrix.system }}
      - run: npm ci --no-audit --no-fund
      - run: python scripts/run.py setup
      - run: .venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}/python -m playwright install chromium
        shell: bash
      # With CI empty, a test is skipped where the system lacks its program, such as nginx, and does not fail.
      - run: CI= python scripts/run.py test
        shell: bash
