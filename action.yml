name: spirv-review
description: Uploads a shader compiler's SPIR-V outputs for review, and puts the summary on the job's page
branding:
  icon: check-square
  color: blue

inputs:
  token:
    description: "A token with the uploader role. A job with the permission `id-token: write` needs none."
  url:
    description: The service's address, unless spirv-review.toml has it
  project:
    description: The project, unless spirv-review.toml has it
  suite:
    description: Which of the project's sets of expectations this is
  outputs:
    description: The folder of new outputs, unless spirv-review.toml has it
  git-base:
    description: Compare with the expectations in git at the merge base with this branch, such as origin/main
  expectations:
    description: With git-base, the repository's folder of expectations, if the outputs are in another
  shard:
    description: Which part of the run this is, such as 2/8
  allow-pending:
    description: >-
      Succeed while changes wait for review or are rejected. Set this only once the service's commit status is a
      required check.
    default: "false"
  install-validator:
    description: Install spirv-val and spirv-opt if they are missing, for later steps that run `spirv-review diff --validate`
    default: "true"
  github-token:
    description: In a workflow_run job, finds the number of a fork's pull request
    default: ${{ github.token }}
  release-token:
    description: If this action's repository is private, a token that may read its releases. The job's own may not.
    default: ${{ github.token }}

outputs:
  run:
    description: The run's number
    value: ${{ steps.upload.outputs.run }}
  url:
    description: The review page
    value: ${{ steps.upload.outputs.url }}
  status:
    description: passed, pending, rejected or failed; uploading while other shards are missing
    value: ${{ steps.upload.outputs.status }}

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_RELEASE_TOKEN: ${{ inputs.release-token }}
    - if: inputs.install-validator == 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/validator"'
    - id: upload
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/upload"'
      env:
        SPIRV_REVIEW_TOKEN: ${{ inputs.token }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_OUTPUTS: ${{ inputs.outputs }}
        INPUT_GIT_BASE: ${{ inputs.git-base }}
        INPUT_EXPECTATIONS: ${{ inputs.expectations }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ALLOW_PENDING: ${{ inputs.allow-pending }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
