# .github/workflows/shaders.yml
name: Shaders
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  outputs:
    runs-on: ubuntu-latest
    env:
      IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # The trusted job knows a fork's head, and not the merge that GitHub would build here.
          ref: ${{ env.IS_FORK == 'true' && github.event.pull_request.head.sha || '' }}
      - run: ./compile-test-shaders outputs/
      - if: env.IS_FORK == 'false'
        uses: OWNER/spirv-review@v0.1.0
        with:
          token: ${{ secrets.SPIRV_REVIEW_TOKEN }}
          outputs: outputs
          allow-pending: true
      - if: env.IS_FORK == 'true'
        uses: actions/upload-artifact@v4
        with:
          name: spirv-outputs
          path: outputs
          include-hidden-files: true
          if-no-files-found: error
