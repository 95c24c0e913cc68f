# .github/workflows/spirv-review-forks.yml
# GitHub runs the default branch's copy of this file, with secrets. It must never run anything from the fork.
name: Shader review of forks
on:
  workflow_run:
    workflows: [Shader review]
    types: [completed]
permissions:
  actions: read
  contents: read
  id-token: write
  pull-requests: read

jobs:
  upload:
    if: >-
      github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion == 'success' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v8
        with:
          name: spirv-outputs
          # Outside the checkout, where it cannot replace spirv-review.toml.
          path: ${{ runner.temp }}/outputs
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/spirv-review@v0.1.0
        with:
          outputs: ${{ runner.temp }}/outputs
          # With git-base, the baseline is what git has in this folder, since the outputs are outside the repository.
          expectations: tests/expected
          allow-pending: true
