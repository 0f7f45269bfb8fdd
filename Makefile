# build, install and test need only Go. The rest also need micromamba, which fills TOOLS.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BINDIR  ?= $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)
TOOLS   ?= .tools
# The end-to-end tests run on Argo CD 3.2 or 2.14, with the native sidecar or the stock cmp-server.
ARGOCD  ?= 3.2
PLUGIN  ?= native

override TOOLS := $(abspath $(TOOLS))
export TOOLS ARGOCD PLUGIN
# Every target compiles with the same settings, so the libraries are compiled once.
export CGO_ENABLED := 0

LDFLAGS    = -s -w -X github.com/bowline/bowline/internal/version.Number=$(VERSION)
GO_TEST    = go test -ldflags='-s -w' -vet=off
WITH_TOOLS = PATH="$(TOOLS)/bin:$$PATH"
PROGRAMS   = $(TOOLS)/programs.txt
ARGO       = $(TOOLS)/argocd-$(ARGOCD)/build.sum

.PHONY: build install test lint e2e tools FORCE

build:
	go build -ldflags '$(LDFLAGS)' -o bin/bowline ./cmd/bowline

install: build
	install -d '$(BINDIR)'
	install bin/bowline '$(BINDIR)/bowline'

test:
	$(GO_TEST) ./...

lint: $(PROGRAMS)
	$(WITH_TOOLS) golangci-lint run ./...
	cd test && $(WITH_TOOLS) golangci-lint run ./...

e2e: tools build
	$(WITH_TOOLS) $(GO_TEST) -tags e2e -timeout 20m ./...
	BOWLINE='$(CURDIR)/bin/bowline' go test -C test -count=1 -timeout 20m ./...

tools: $(PROGRAMS) $(ARGO)

# These two compare contents and not dates, so that several checkouts can share one TOOLS.
$(PROGRAMS): FORCE
	@cmp -s test/programs.txt '$@' || test/install-programs.sh '$(TOOLS)'

$(ARGO): FORCE | $(PROGRAMS)
	@sum=$$(cat test/argocd/* | cksum); [ "$$sum" = "$$(cat '$@' 2>/dev/null)" ] || \
		{ test/argocd/build.sh '$(ARGOCD)' '$(@D)' && echo "$$sum" >'$@'; }
