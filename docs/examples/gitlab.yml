# Part of .gitlab-ci.yml. The image has git and spirv-review.
shaders:
  # With no rules, the job joins the pipelines that the project has. Only if other jobs run in merge request pipelines by
  # rules of their own does it need these too. Otherwise they would start such a pipeline with this job alone, and GitLab
  # would let that one decide on the merge.
  # rules:
  #   - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  #   - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_BRANCH =~ /^release\//
  variables:
    GIT_DEPTH: "0"
  id_tokens:
    SPIRV_REVIEW_ID_TOKEN:
      aud: https://review.example.org
  script:
    - test -z "$CI_COMMIT_TAG" || exit 0
    # A pipeline fetches no other branch, and git-base needs the one that the commit is for.
    - TARGET="${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
    - git fetch origin "+$TARGET:refs/remotes/origin/$TARGET"
    - ./update-expectations
    # A topic branch's own pipeline stands for its merge request, so that the approvals outlive the merge.
    - test "$CI_COMMIT_REF_PROTECTED" = true -o "${CI_COMMIT_BRANCH:-$TARGET}" = "$TARGET" || NUMBER="${CI_OPEN_MERGE_REQUESTS##*!}"
    # With a connected forge, drop --wait: the status then holds the pipeline until the review is done.
    - spirv-review upload --wait ${NUMBER:+--pull-request "$NUMBER"}
