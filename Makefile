# docs/testing.md says what each target needs.
TAGS := integration,chaos

.PHONY: test race integration chaos chaos-alone chaos-programs chaos-group chaos-others bench bench-more bench-scaling lint vet
.PHONY: check-install cross-build check-api api

test:
	go test ./...

# These are the packages that share memory between goroutines. RACE=./... takes all.
RACE ?= ./drpc ./groups/... ./internal/exec ./internal/ledger ./internal/simulation/lanes ./spouts ./spouts/kafkaspout \
	./states ./states/kafkastate ./states/redisstate ./trident ./trident/prommetrics
race:
	go test -race $(RACE)

integration:
	scripts/with-servers scripts/test-tagged integration $(TESTFLAGS)

FAULTS ?= 1000
PROGRAM_FAULTS ?= 100
GROUP_FAULTS ?= 300
SEED ?= 1
CHAOS = go test -count=1 -tags chaos -timeout 90m
chaos: chaos-alone chaos-programs chaos-group chaos-others

chaos-alone:
	scripts/with-servers $(CHAOS) -v ./internal/chaos -seed=$(SEED) -faults=$(FAULTS) -skip '^Test(Programs|BrokenProgramsAreCaught|Group)$$'

chaos-programs:
	scripts/with-servers $(CHAOS) -v ./internal/chaos -seed=$(SEED) -program-faults=$(PROGRAM_FAULTS) -run '^Test(Programs|BrokenProgramsAreCaught)$$'

chaos-group:
	$(CHAOS) -v ./internal/chaos -seed=$(SEED) -group-faults=$(GROUP_FAULTS) -run '^TestGroup$$'

chaos-others:
	EXCEPT=./internal/chaos scripts/with-servers scripts/test-tagged chaos -timeout 90m -p 1

# docs/performance.md has their variables.
bench:
	@bench/run table

bench-more:
	@bench/run more

bench-scaling:
	@bench/run scaling

lint:
	golangci-lint run
	cd scripts/tools && golangci-lint run && go vet ./...
	cd bench/peers && golangci-lint run && go vet ./...

vet:
	go vet ./...
	go vet -tags $(TAGS) ./...

check-install:
	go test -C scripts/tools -count=1 ./guard
	scripts/check-install

cross-build:
	scripts/cross-build

check-api:
	go test -C scripts/tools ./api
	go run -C scripts/tools ./api check ../.. ../api.zip

api:
	go run -C scripts/tools ./api record ../.. ../api.zip
