name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt

      # The test hosts are namespaces, which need root here.
      - if: runner.os == 'Linux'
        run: sudo env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" "RUSTUP_TOOLCHAIN=$RUSTUP_TOOLCHAIN" CHROMIUM=/usr/bin/google-chrome .ci/run

      - if: runner.os != 'Linux'
        run: |
          cargo test --locked --workspace --exclude mework --exclude mework-testkit
          cargo build --locked
          target/debug/mework tool . write '{"path": "target/greeting", "content": "hello"}'
          target/debug/mework exec . -n -- cat target/greeting | grep hello
          target/debug/mework shutdown

  agents:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, targets: x86_64-unknown-linux-musl aarch64-unknown-linux-musl }
          - { os: macos-15, targets: x86_64-apple-darwin aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: for target in $TARGETS; do scripts/build-agent "$target"; done
        env:
          TARGETS: ${{ matrix.targets }}
          MEWORK_HOME: ${{ runner.temp }}
      - uses: actions/upload-artifact@v4
        with:
          name: agents-${{ matrix.os }}
          path: ${{ runner.temp }}/agents

  package:
    needs: [test, agents]
    strategy:
      matrix:
        # The older Ubuntu has the older glibc, so its binary runs in more places.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v4
        with:
          pattern: agents-*
          merge-multiple: true
          path: ${{ runner.temp }}/agents
      - run: scripts/package
        env:
          MEWORK_AGENTS: ${{ runner.temp }}/agents
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.os }}
          path: target/dist/*.tar.gz

  release:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: archive-*
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft ./*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
