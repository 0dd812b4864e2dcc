version: "2"
linters:
  enable: [depguard, errorlint, misspell, nilerr, revive, unconvert, unparam, usestdlibvars, modernize]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules: [{name: exported, arguments: [disableStutteringCheck]}, {name: package-comments}, {name: var-naming}, {name: indent-error-flow}]
    depguard:
      # One rule for each direction in docs/architecture.md. A rule that denies the whole module lists its exceptions under allow.
      rules:
        processes:
          files: ["$all", "!$test", "!**/internal/git/*", "!**/internal/proc/*", "!**/internal/gittest/*", "!**/forgetest/*", "!**/internal/scripttest/*", "!**/bench/**"]
          deny:
            - {pkg: os/exec, desc: "start git through internal/git, and other programs through internal/proc"}
        shell:
          files: ["$all", "!$test", "!**/internal/shell/*"]
          deny:
            - {pkg: mvdan.cc/sh, desc: "analyse shell commands through internal/shell"}
        foundation:
          files: ["**/internal/{git,proc,cache,shell,text,problem,version,pushargs}/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "the foundation imports only itself"}
        policies:
          files: ["**/policies/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
            - github.com/sentinel-gate/sentinel/policies
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "policies import only the foundation"}
        storage:
          files: ["**/internal/{remote,snapshot,signing,audit}/*", "**/internal/forge/*", "**/checks/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
            - github.com/sentinel-gate/sentinel/policies
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "these packages import only policies and the foundation"}
        model:
          files: ["**/internal/{rules,review,cievent}/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
            - github.com/sentinel-gate/sentinel/policies
            - github.com/sentinel-gate/sentinel/checks$
            - github.com/sentinel-gate/sentinel/internal/remote
            - github.com/sentinel-gate/sentinel/internal/signing
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "rules and records do not depend on their users"}
        toolchain:
          files: ["**/internal/toolchain/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
            - github.com/sentinel-gate/sentinel/policies
            - github.com/sentinel-gate/sentinel/checks$
            - github.com/sentinel-gate/sentinel/internal/snapshot
            - github.com/sentinel-gate/sentinel/internal/toolchain
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "a tool implementation does not depend on the drivers"}
        checks:
          files: ["**/checks/*/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
            - github.com/sentinel-gate/sentinel/policies
            - github.com/sentinel-gate/sentinel/checks
            - github.com/sentinel-gate/sentinel/internal/snapshot
            - github.com/sentinel-gate/sentinel/internal/toolchain
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "a check returns findings, and knows nothing of reviews, the gate or output"}
        pure:
          files: ["**/internal/{gate,remediation}/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/policies
            - github.com/sentinel-gate/sentinel/checks$
            - github.com/sentinel-gate/sentinel/internal/review$
            - github.com/sentinel-gate/sentinel/internal/rules
            - github.com/sentinel-gate/sentinel/internal/gate
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "the decision depends only on its input"}
            - {pkg: context, desc: "the decision does no I/O"}
            - {pkg: io, desc: "the decision does no I/O"}
            - {pkg: net, desc: "the decision does no I/O"}
            - {pkg: os, desc: "the decision does no I/O"}
            - {pkg: time, desc: "the decision does no I/O"}
        resolve:
          files: ["**/internal/change/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
            - github.com/sentinel-gate/sentinel/policies
            - github.com/sentinel-gate/sentinel/checks$
            - github.com/sentinel-gate/sentinel/internal/remote
            - github.com/sentinel-gate/sentinel/internal/review$
            - github.com/sentinel-gate/sentinel/internal/rules
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "resolving precedes collecting and evaluating"}
        collect:
          files: ["**/internal/{forgereview,reviewer,fix}/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/git$
            - github.com/sentinel-gate/sentinel/internal/proc
            - github.com/sentinel-gate/sentinel/internal/cache
            - github.com/sentinel-gate/sentinel/internal/shell
            - github.com/sentinel-gate/sentinel/internal/text
            - github.com/sentinel-gate/sentinel/internal/problem
            - github.com/sentinel-gate/sentinel/internal/version
            - github.com/sentinel-gate/sentinel/policies
            - github.com/sentinel-gate/sentinel/checks
            - github.com/sentinel-gate/sentinel/internal/change
            - github.com/sentinel-gate/sentinel/internal/forge$
            - github.com/sentinel-gate/sentinel/internal/remote
            - github.com/sentinel-gate/sentinel/internal/review$
            - github.com/sentinel-gate/sentinel/internal/rules
            - github.com/sentinel-gate/sentinel/internal/signing
            - github.com/sentinel-gate/sentinel/internal/snapshot
            - github.com/sentinel-gate/sentinel/internal/toolchain
          deny:
            - {pkg: github.com/sentinel-gate/sentinel, desc: "collecting precedes evaluating"}
        handlers:
          files: ["**/internal/handler/**", "**/internal/correction/*", "!$test"]
          deny:
            - {pkg: github.com/sentinel-gate/sentinel/hooks, desc: "entry points call handlers, never the reverse"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/mcpserver, desc: "entry points call handlers, never the reverse"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/workflow, desc: "entry points call handlers, never the reverse"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/doctor, desc: "entry points call handlers, never the reverse"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/setup, desc: "entry points call handlers, never the reverse"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/stats, desc: "entry points call handlers, never the reverse"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/report, desc: "entry points call handlers, never the reverse"}
        evaluation:
          files: ["**/internal/handler/evaluation/*", "!$test"]
          deny:
            - {pkg: github.com/sentinel-gate/sentinel/internal/handler, desc: "the other handler packages call evaluation, never the reverse"}
        session:
          files: ["**/internal/handler/{session,auditlog}/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/sentinel-gate/sentinel/internal/handler/auditlog
            - github.com/sentinel-gate/sentinel/internal/handler/evaluation
          deny:
            - {pkg: github.com/sentinel-gate/sentinel/internal/handler, desc: "the use cases call session, never the reverse"}
        workflow:
          files: ["**/internal/workflow/*", "**/internal/workflow/{engine,steps,store,state,page,ticket}/*", "!$test"]
          deny:
            - {pkg: github.com/sentinel-gate/sentinel/internal/handler/, desc: "use workflow/handlers"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/gate, desc: "use workflow/handlers"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/change, desc: "use workflow/handlers"}
        workflow-core:
          files: ["**/internal/workflow/{engine,store,state}/*", "!$test"]
          deny:
            - {pkg: github.com/sentinel-gate/sentinel/internal/workflow/steps, desc: "steps depend on the store and the state, never the reverse"}
            - {pkg: github.com/sentinel-gate/sentinel/internal/workflow/handlers, desc: "steps depend on the store and the state, never the reverse"}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sentinel-gate/sentinel]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
