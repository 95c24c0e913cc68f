# A version tag builds the diff tool and client for each system, and publishes them as a release.
name: Release
on:
  push:
    tags: ["v*.*.*"]
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    # An older Linux than the runner's, so that the builds need no recent glibc.
    container: ${{ startsWith(matrix.runner, 'ubuntu') && 'rust:1.95-bullseye' || '' }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install 1.95 --profile minimal --component llvm-tools --no-self-update
      - if: runner.os == 'Linux'
        run: RUSTUP_TOOLCHAIN=1.95 .ci/install-guided installed
      - if: runner.os != 'Linux'
        run: cargo +1.95 install --locked --no-default-features --path . --root installed
      - name: Check that it has the tag's version and sees through a renumbering
        run: |
          test "$(installed/bin/spirv-review --version)" = "spirv-review ${GITHUB_REF_NAME#v}"
          installed/bin/spirv-review normalize demo/outputs/compute/sum_vec3.spvasm > normal.spvasm
          installed/bin/spirv-review diff demo/outputs/compute/sum_vec3.spvasm normal.spvasm
      # action/install downloads it by this name.
      - run: cp LICENSE installed/bin && cd installed/bin && tar -czf "../spirv-review-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -- *
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: installed/*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
