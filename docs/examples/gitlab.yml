# Part of .gitlab-ci.yml. The image has git and spirv-review.
shaders:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_BRANCH =~ /^release\//
  variables:
    GIT_DEPTH: "0"
  id_tokens:
    SPIRV_REVIEW_ID_TOKEN:
      aud: https://review.example.org
  script:
    # A pipeline fetches no other branch, and git-base needs the one that the commit is for.
    - TARGET="${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
    - git fetch origin "+$TARGET:refs/remotes/origin/$TARGET"
    - ./update-expectations
    # With a connected forge, drop --wait: the status then holds the pipeline until the review is done.
    - spirv-review upload --wait
