name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    name: Linux x64
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test

  others:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Windows x64, runner: windows-2022 }
          - { name: macOS ARM64, runner: macos-15 }
          # Unlike QEMU on x86, this one has ARM's memory order.
          - { name: Linux ARM64, runner: ubuntu-24.04-arm }
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # The tests look for their tools beside Python, as they are in a virtual environment.
      - name: Install
        run: |
          python -m pip install uv
          uv venv --python python
          uv pip install --compile-bytecode -r requirements-dev.lock -e .
      - name: Test the whole product
        run: uv run --no-project python -m pytest -q -m "slow or not slow" tests/platforms
      - name: Test SQL, kernels and Parquet
        if: ${{ !cancelled() }}
        run: >-
          uv run --no-project python -m pytest -q -n 2
          tests/queries tests/kernels tests/engine/io/test_parquet*.py
