# .github/workflows/spirv-review.yml
name: Shader review
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:
  push:
    branches: [main, "release/**"]
permissions:
  contents: read
  # The job proves whose it is with this, so it needs no secret, and Dependabot's pull requests pass too.
  id-token: write

jobs:
  outputs:
    # Of the edits to a pull request, only a new target branch changes its baseline.
    if: github.event.action != 'edited' || github.event.changes.base
    runs-on: ubuntu-latest
    env:
      IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          # The trusted job knows a fork's head, and not the merge that GitHub would build here.
          ref: ${{ env.IS_FORK == 'true' && github.event.pull_request.head.sha || '' }}
      - run: ./update-expectations
      - if: env.IS_FORK == 'false'
        uses: OWNER/spirv-review@v0.1.0
        with:
          allow-pending: true
      - if: env.IS_FORK == 'true'
        uses: actions/upload-artifact@v7
        with:
          name: spirv-outputs
          path: tests/expected
          include-hidden-files: true
          if-no-files-found: error
