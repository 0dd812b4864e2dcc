program: node
files: ["*.js", "*.cjs", "*.mjs", "*.jsx", "*.ts", "*.cts", "*.mts", "*.tsx", "*.vue", "*.svelte"]
install: install Node from https://nodejs.org
test:
  command: node --test
  aliases: [tsx]
  launchers: [npm, npx, pnpm, yarn, c8, nyc]
  language: JavaScript
  test_files: ["*.{test,spec}.*", "*[-_]test.{js,cjs,mjs,ts,cts,mts}", "test{,-*}.{js,cjs,mjs,ts,cts,mts}", test, tests, spec, __tests__, __mocks__, __snapshots__]
  scripts: [node --test, c8 node --test]
  requires: c8
  run: c8 --reporter=lcovonly --reports-dir=coverage node --test
  report: coverage/lcov.info
  manifests: [package.json, package-lock.json]
  download_error: '^npm (error|ERR!) (network|code (E40\d|E50\d|ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT))'
  detect:
    manifests: [package.json]
    from_test_script: true
    replaced_arguments: '--(watch|experimental-test-coverage|test-coverage-(lines|branches|functions)=\S+)|--test-reporter(-destination)?[ =]\S+'
    reporter_arguments: --test-reporter=tap --test-reporter-destination=stdout
    coverage:
      # --all would count a file of TypeScript types as untested.
      - program: c8
        report: lcov.info
        run: >-
          c8 {options} $(test -f tsconfig.json || echo --all) --check-coverage=false --reporter=lcovonly
          --reports-dir="$SENTINEL_REPORTS" --temp-directory="$SENTINEL_REPORTS/v8" {command}
      - probe: node -e 'process.exit(Number(!require("node:test/reporters").lcov))'
        report: lcov.info
        arguments: --experimental-test-coverage --test-reporter=lcov --test-reporter-destination="$SENTINEL_REPORTS/lcov.info"
    coverage_hint: install c8, or Node 20.11 or newer
    uncounted_files:
      - "*.{config,conf,setup,stories,bench}.*"
      - "*.d.{ts,cts,mts}"
      - ".*"
      - "{Gruntfile,gulpfile}.*"
      - "/{bench,benchmark,benchmarks,build,demo,dist,doc,docs,example,examples,playground,scripts}"
