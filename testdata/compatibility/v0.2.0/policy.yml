# Sets every key of release 0.2.0, to a value other than its default.
min_version: 0.2.0
target: main
protected: [main, "release/*"]
patterns:
  stages: [push]
  rules:
    - {id: no-print, regex: 'print\(', message: Use the logger., paths: ["*.py"], exclude: [/tools], severity: medium}
    - {id: no-marker, text: DO NOT SHIP}
  sources: [standards]
  exclude: [/generated]
  builtin:
    long-sleep: {enabled: false, paths: ["*.go"], exclude: [/a], severity: low}
    deferred-todo: {enabled: true, paths: ["*.js"], exclude: [/b], severity: info}
    chmod-777: {enabled: true, paths: ["*.sh"], exclude: [/c], severity: critical}
    conflict-marker: {enabled: false, paths: ["*.md"], exclude: [/d], severity: medium}
secrets: {stages: [commit]}
lint: {stages: [push], scope: all, exclude: [/vendor], timeout: 90s}
coverage:
  stages: [commit, push]
  max_drop: 2.5
  min_changed: 80
  exclude: ["*.pb.go"]
  flags: [-short, -tags=integration]
  cross_package: true
  timeout: 1h30m
  suites:
    - {run: npm test, report: coverage/lcov.info, dir: web, paths: ["web/**"]}
commands:
  - name: shell
    run: shellcheck -f gcc {files}
    fix: shfmt -w {files}
    paths: ["*.sh"]
    exclude: [/scripts/legacy]
    dir: scripts
    reads: [.shellcheckrc]
    stages: [push]
    format: lines
    timeout: 2m
    cache: false
  - {name: subject, run: 'grep -q . {message}', stages: [commit-msg]}
snapshot: {include: ["*.gen.go"]}
complexity: {stages: [commit], max_function: 15, max_increase: 5, max_lines: 800, exclude: ["*_test.go"]}
review:
  required: protected
  exempt: ["wip/**"]
  block_at: medium
  freshness: commit
  rounds: 5
  budget: 12.5
  reviewers:
    - {name: strict, paths: [/auth], preset: claude, model: large, instructions: Check the access rules., timeout: 30m}
    - {name: script, run: ./review.sh}
approval:
  count: 2
  forge: true
  allow_author: true
  squash_only: true
  owners: false
  groups:
    - {name: security, members: [ada@example.com, bob@example.com], count: 2, paths: [/auth]}
  hasty: {lines: 200, within: 5m, action: reject}
  notify: {command: ./notify.sh, webhook: $CHAT_WEBHOOK}
forge: {kind: gitea, reviewers: [ada], bots: [renovate]}
records: {ref: refs/heads/sentinel-records}
paths: {stages: [push], forbidden: ["*.exe"], max_size: 10MB, warn_size: 500KB, max_lfs_size: 2GB, exclude: [/assets]}
dependencies:
  stages: [push]
  banned:
    - {name: "@legacy/*", message: Use the standard library., direct_only: true}
  exclude: [/examples]
licenses: {stages: [commit], allow: [MIT, Apache-2.0], except: ["example.com/*"], dev: false}
vulnerabilities: {stages: [push], level: module, on_code: true, database: vulndb, ignore: [GO-2024-2687], exclude: [/tools], timeout: 3m}
