# Runs Sentinel's checks. The change's code runs in that job, so its token can only read.
name: Sentinel checks

on:
  pull_request:
    types: [opened, reopened, synchronize, edited] # an edit can change the target
  push:
    branches: <<.Branches>>
<<- if eq .Forge "github">>
  merge_group:
<<- end>>

permissions:
  contents: read

env:
  <<template "source" .>>

jobs:
  sentinel-checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
<<template "setup" .>>
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/go-build
            ~/.cache/sentinel-lint
            ~/go/pkg/mod
          key: sentinel-checks-${{ runner.os }}-${{ github.sha }}
          restore-keys: sentinel-checks-${{ runner.os }}-
      - name: Install Sentinel
        run: <<template "install" .>>
<<- range .InstallSteps>>
      - name: Install <<.Name>>
        run: <<.Run>>
<<- end>>
      - name: Check
        run: GOLANGCI_LINT_CACHE=~/.cache/sentinel-lint sentinel ci --part checks<<template "format" .>>
<<- if and .ForgeApprovals (eq .Forge "github")>> --output json="$RUNNER_TEMP/verdict.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: sentinel-verdict
          path: ${{ runner.temp }}/verdict.json
          overwrite: true
          retention-days: 1

  # This job can write, so it runs none of the change's code, and restores no cache that the code could have filled.
  sentinel-comments:
    needs: sentinel-checks
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write
    steps:
<<template "setup" .>>
      - uses: actions/download-artifact@v5
        with:
          name: sentinel-verdict
          path: ${{ runner.temp }}/verdict
      - name: Install Sentinel
        run: <<template "install" .>>
      - name: Post the findings
        run: sentinel publish --pull "$PULL" --from "$RUNNER_TEMP/verdict/verdict.json"
        env:
          PULL: ${{ github.event.pull_request.number }}
          <<template "token" .>>
<<- end>>
