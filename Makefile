# docs/testing.md says what each target needs.
TAGS := integration,chaos

.PHONY: test race integration chaos lint vet

test:
	go test ./...

race:
	go test -race ./...

# Go's test cache cannot see a server change, hence -count=1.
integration:
	scripts/with-servers go test -count=1 -tags integration ./...

FAULTS ?= 1000
SEED ?= 1
chaos:
	scripts/with-servers go test -count=1 -tags chaos -timeout 90m -v ./internal/chaos -faults=$(FAULTS) -seed=$(SEED)

lint:
	golangci-lint run

vet:
	go vet ./...
	go vet -tags $(TAGS) ./...
