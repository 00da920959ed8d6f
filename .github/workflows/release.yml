# Builds an archive for each platform when a version is tagged, and drafts a release with them.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      matrix:
        # The oldest Ubuntu that is supported, so that its glibc is the one required.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release
      - name: Check the version, and run the demo on this build
        env:
          AGENTMUX_HOME: ${{ runner.temp }}/state
        run: |
          PATH=$PWD/target/release:$PATH
          test "$(agentmux --version)" = "agentmux ${GITHUB_REF_NAME#v}"
          agentmux demo -d
          agentmux wait demo --timeout 2m
          agentmux approve demo
          agentmux kill-server
      - name: Pack
        run: |
          name=agentmux-$GITHUB_REF_NAME-$(rustc --print host-tuple)
          mkdir "$name"
          cp -R target/release/agentmux README.md LICENSE docs "$name"
          bash .ci/notices >"$name/THIRD-PARTY-NOTICES"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: "*.tar.gz"

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
