VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# With this tag the program starts on a machine that has no libvirt.
TAGS := libvirt_dlopen
# Guests take a core each, so packages are tested two at a time.
TEST := go test -p 2 -timeout 60m
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
BRANCH ?= fix
FUZZTIME ?= 1m
WEED ?= $(CURDIR)/.tools/seaweedfs/bin/weed
# The fleet's tests need an S3 server. Debian has none, so it comes from conda-forge.
S3 := $(if $(wildcard $(WEED))$(shell command -v micromamba),$(WEED))
FLEET := $(if $(S3),s3)
export CERTUS_TEST_WEED := $(WEED)

.PHONY: build demo test test-short test-long fuzz bench lint deps test-deps bin/certus bin/certus-guest

build: bin/certus

bin/certus: bin/certus-guest
	go build -tags $(TAGS) -ldflags '-s -w -X certus/app/cli.Version=$(VERSION)' -o $@ ./app/cmd/certus

# The agent's digest names every world, so its build is reproducible.
bin/certus-guest:
	CGO_ENABLED=0 GOFLAGS= GOARCH=amd64 go build -trimpath -buildvcs=false -ldflags '-s -w' -o $@ ./app/cmd/certus-guest

deps:
	@.ci/install run

test-deps:
	@.ci/install run test

demo: deps
	@$(MAKE) --no-print-directory build
	@examples/demo '$(BRANCH)'

test: test-deps $(S3)
	$(TEST) -tags $(TAGS),$(FLEET) ./...
	@[ -n "$(S3)" ] || echo "The fleet was not tested. Install micromamba, or set WEED to SeaweedFS's weed program." >&2

test-short: test-deps
	$(TEST) -tags $(TAGS) -short ./...

test-long: test-deps $(WEED)
	@.ci/install long
	$(TEST) -tags $(TAGS) -timeout 6h -run Composed ./engine -composed 1000
	$(TEST) -tags $(TAGS),s3,long -timeout 6h ./...

$(WEED):
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set WEED to SeaweedFS's weed program." >&2; exit 1; }
	micromamba create -y -q -p $(CURDIR)/.tools/seaweedfs -c conda-forge seaweedfs

# go test fuzzes one target at a time. Left alone, it can spend the whole
# FUZZTIME shrinking the first new input that it finds.
fuzz: deps
	grep -rHo --include='*_test.go' '^func Fuzz\w*' . | while IFS=': ' read -r file _ name; do \
		go test -tags $(TAGS) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x "$${file%/*}" </dev/null || exit; done

bench: test-deps
	go test -p 1 -timeout 2h -tags $(TAGS) -run '^$$' -bench . -benchtime 1x ./...
	$(if $(REPOSITORIES),go test -timeout 4h -tags $(TAGS) -run '^$$' -bench RealSuite -benchtime 1x ./engine -repositories $(abspath $(REPOSITORIES)))

lint: deps
	go vet -tags $(TAGS),s3,long ./...
	go run $(GOLANGCI_LINT) run

-include app/packaging/packaging.mk
