name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: rust:1.95-bookworm
    timeout-minutes: 90
    env:
      PG_VERSIONS: 14 16 17 18
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade test builds the last release.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Prepare the toolchain and the checkout
        run: |
          rustup component add clippy rustfmt
          git config --global --add safe.directory '*'
      - run: bash .ci/run
