# docs/testing.md says what each target needs.
TAGS := integration,chaos

.PHONY: test race integration chaos chaos-programs bench bench-more bench-scaling lint vet

test:
	go test ./...

race:
	go test -race ./...

# Go's test cache cannot see a server change, hence -count=1.
integration:
	scripts/with-servers go test -count=1 -tags integration ./...

FAULTS ?= 1000
PROGRAM_FAULTS ?= 100
SEED ?= 1
CHAOS = scripts/with-servers go test -count=1 -tags chaos -timeout 90m -v ./internal/chaos -seed=$(SEED) -program-faults=$(PROGRAM_FAULTS)
chaos:
	$(CHAOS) -faults=$(FAULTS)

chaos-programs:
	$(CHAOS) -run '^TestPrograms$$'

# docs/performance.md has their variables.
bench:
	@bench/run table

bench-more:
	@bench/run more

bench-scaling:
	@bench/run scaling

lint:
	golangci-lint run

vet:
	go vet ./...
	go vet -tags $(TAGS) ./...
