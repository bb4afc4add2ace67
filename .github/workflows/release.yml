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
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: macos-latest, name: macos-arm64 }
          - { os: windows-latest, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - run: cargo test --profile dist --locked
      - if: runner.os != 'Windows'
        run: cargo build --profile dist --locked
      - name: Build with the icon and the manifest
        if: runner.os == 'Windows'
        run: |
          llvm-rc -no-preprocess -fo target/deltaglass.res assets/windows.rc
          cargo rustc --profile dist --locked --bin deltaglass -- -C link-arg=target/deltaglass.res
      - name: Pack
        env:
          PACKAGE: deltaglass-${{ github.ref_name }}-${{ matrix.name }}
        run: |
          mkdir dist "$PACKAGE"
          cp README.md LICENSE "$PACKAGE"
          if [ "$RUNNER_OS" = Windows ]; then
            cp target/dist/deltaglass.exe "$PACKAGE"
            7z a "dist/$PACKAGE.zip" "$PACKAGE"
          elif [ "$RUNNER_OS" = macOS ]; then
            .ci/macos-app target/dist/deltaglass "$PACKAGE"
            ln -s deltaglass.app/Contents/MacOS/deltaglass "$PACKAGE/deltaglass"
            ditto -c -k --keepParent "$PACKAGE" "dist/$PACKAGE.zip"
          else
            cp target/dist/deltaglass "$PACKAGE"
            tar czf "dist/$PACKAGE.tar.gz" "$PACKAGE"
          fi
      - name: Debian package
        if: runner.os == 'Linux'
        run: cargo install cargo-deb --locked && .ci/deb && cp target/debian/*.deb dist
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
