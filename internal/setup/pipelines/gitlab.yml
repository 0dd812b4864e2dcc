# A merge request gets one pipeline. Otherwise its branch's, which lacks Sentinel, could be the one that allows the merge.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH && $CI_COMMIT_REF_PROTECTED != "true"
      when: never
    - when: always

# Sentinel's two jobs: the checks, and the review with its approvals.
.sentinel:
  image: golang:1
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && ($CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_REF_PROTECTED == "true")
  variables:
    <<template "source" .>>
    GIT_DEPTH: "0"
    # Only the project's directory can be cached. Within it, no commit can put a file under .git.
    GOCACHE: $CI_PROJECT_DIR/.git/ci-cache/build
    GOMODCACHE: $CI_PROJECT_DIR/.git/ci-cache/modules
    GOLANGCI_LINT_CACHE: $CI_PROJECT_DIR/.git/ci-cache/lint
  cache:
    key: $CI_JOB_NAME
    paths: [.git/ci-cache]
    when: always
  before_script:
    - <<template "install" .>>

# The change's code runs here: give this project no unprotected variable with a token that can write.
sentinel-checks:
  extends: .sentinel
  script:
<<- range .InstallSteps>>
    - <<.Run>>
<<- end>>
    - sentinel ci --part checks --output gitlab=sentinel-quality.json
  artifacts:
    when: always
    reports:
      codequality: sentinel-quality.json

# None of the change's code runs here. Retry this job once the change is approved.
sentinel-approval:
  extends: .sentinel
  script:
    - sentinel ci --part approval
