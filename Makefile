# docs/testing.md says what each target needs.
TAGS := integration,chaos

.PHONY: test race integration lint vet

test:
	go test ./...

race:
	go test -race ./...

# Go's test cache cannot see a server change, hence -count=1.
integration:
	scripts/with-servers go test -count=1 -tags integration ./...

lint:
	golangci-lint run

vet:
	go vet ./...
	go vet -tags $(TAGS) ./...
