name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, name: linux-x86_64 }
          - { os: macos-latest, name: macos-arm64 }
          - { os: windows-latest, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: rustup update stable && rustup default stable
      - run: cargo test --release --locked
      - name: Build the wheel
        run: .ci/wheel dist
      - name: Install the wheel, and write the demo with it
        run: |
          uv tool install dist/*.whl
          "$(uv tool dir --bin)/deltaglass" demo --no-window
      - name: Pack the same program as an archive
        env:
          PACKAGE: deltaglass-${{ github.ref_name }}-${{ matrix.name }}
        run: |
          mkdir "$PACKAGE"
          cp README.md LICENSE "$PACKAGE"
          unzip -j dist/*.whl '*/scripts/*' -d program
          chmod +x program/*
          if [ "$RUNNER_OS" = Windows ]; then
            cp program/deltaglass.exe "$PACKAGE"
            7z a "dist/$PACKAGE.zip" "$PACKAGE"
          elif [ "$RUNNER_OS" = macOS ]; then
            .ci/macos-app program/deltaglass "$PACKAGE"
            ln -s deltaglass.app/Contents/MacOS/deltaglass "$PACKAGE/deltaglass"
            ditto -c -k --keepParent "$PACKAGE" "dist/$PACKAGE.zip"
          else
            cp program/deltaglass "$PACKAGE"
            tar czf "dist/$PACKAGE.tar.gz" "$PACKAGE"
          fi
      - name: Pack it for Debian
        if: runner.os == 'Linux'
        run: cargo install cargo-deb --locked && .ci/deb program/deltaglass dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
