PINNED := $(shell sed -n 's/.*GolangciLint = "v\(.*\)"/\1/p' internal/version/version.go)
TOOLS := $(CURDIR)/.tools/golangci-lint-v$(PINNED)
WITH_TOOLS := PATH="$(TOOLS):$$PATH"

# Everything is built as it ships, without cgo, so all targets share one build cache.
export CGO_ENABLED := 0

VERSION := $(shell sed -n 's/.*Sentinel = "\(.*\)"/\1/p' internal/version/version.go)
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST := dist
DISTFLAGS := -trimpath -ldflags=-s
# The modules that are linked in, and how to find the licence notices in each.
LINKED := {{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}
NOTICES := -name testdata -prune -o -name cmd -prune -o -type f ! -name '*.go' \
	\( -iname 'licen[cs]e*' -o -name '*_LICENSE' -o -name 'COPYING*' -o -name 'NOTICE*' -o -name PATENTS \) ! -path './.*' -print

.PHONY: build test test-short test-race lint bench install dist tools

build:
	go build -o bin/sentinel ./cmd/sentinel

# One topic: make test PACKAGES=./cmd/sentinel RUN=TestScripts/installing
# With COVER=FILE it writes a coverage profile, which includes the processes that the scenarios start.
test: tools
	$(WITH_TOOLS) go test -timeout 30m $(if $(RUN),-run '$(RUN)') $(if $(COVER),-coverpkg=./... -coverprofile='$(COVER)') $(or $(PACKAGES),./...)

# The unit tests, without the scenarios and the model-based and fault tests.
test-short:
	go test -short ./...

# The race detector needs cgo.
test-race:
	CGO_ENABLED=1 go test -short -race ./...

lint: tools
	$(WITH_TOOLS) golangci-lint run --allow-serial-runners ./...
	go vet ./...

bench: tools
	$(WITH_TOOLS) go run ./bench

install:
	sh install.sh

# One archive for each platform, and their checksums, in $(DIST).
dist:
	@set -e; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; mkdir -p "$(DIST)"; \
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=sentinel_$(VERSION)_$${os}_$$arch; echo "$$name"; \
		GOOS=$$os GOARCH=$$arch go build -buildvcs=false $(DISTFLAGS) -o "$$stage/$$name/" ./cmd/sentinel; \
		cp -R LICENSE README.md CHANGELOG.md CONTRIBUTING.md docs "$$stage/$$name"; echo v$(PINNED) >"$$stage/$$name/golangci-lint.version"; \
		GOOS=$$os GOARCH=$$arch go list -deps -f '$(LINKED)' ./cmd/sentinel >"$$stage/linked"; \
		{ echo "go $$(go env GOROOT)"; echo "github.com/betterleaks/betterleaks/v2 checks/secrets"; sort -u "$$stage/linked"; } | while read -r module dir; do \
			(cd "$$dir"; find . $(NOTICES) | sort | while read -r file; do printf '\n==== %s ====\n\n' "$$module$${file#.}"; cat "$$file"; done); \
		done >"$$stage/$$name/THIRD-PARTY-NOTICES"; \
		tar -czf "$(DIST)/$$name.tar.gz" -C "$$stage/$$name" $$(ls "$$stage/$$name"); \
	done; \
	cp install.sh "$(DIST)"; cd "$(DIST)"; \
	$$(command -v sha256sum || echo shasum -a 256) sentinel_$(VERSION)_*.tar.gz install.sh >SHA256SUMS

# The pinned golangci-lint is built into .tools unless it is already on PATH.
tools:
	@$(WITH_TOOLS) golangci-lint --version 2>/dev/null | grep -q 'version v\{0,1\}$(PINNED) ' || { \
		echo 'Building golangci-lint v$(PINNED), which takes a few minutes.'; \
		GOBIN="$(TOOLS)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(PINNED); }
