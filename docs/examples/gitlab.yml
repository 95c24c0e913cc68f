# Part of .gitlab-ci.yml. SPIRV_REVIEW_TOKEN is a masked CI/CD variable, and the image has git and spirv-review.
shaders:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
  script:
    # A merge request's pipeline fetches no other branch, and git-base needs this one.
    - git fetch origin "$CI_DEFAULT_BRANCH:refs/remotes/origin/$CI_DEFAULT_BRANCH"
    - ./compile-test-shaders outputs/
    # With a connected forge, drop --wait: the commit status then holds the merge until the review is done.
    - spirv-review upload outputs/ --wait
