# Debug builds take the whole workspace: naming a package with -p would change the dependencies' features
# and build them again.

KEEP ?=
NODES ?= 1000
VENDOR ?= nvidia
RIVAL ?=
RIVAL_CRDS ?=
export SEED ?= 0
IMAGE ?= gpu-operator:$(shell sed -n 's/^appVersion: "\(.*\)"/\1/p' charts/gpu-operator/Chart.yaml)
PLATFORMS ?=
BUILDER ?= $(shell for name in docker podman buildah; do $$name info >/dev/null 2>&1 && echo $$name && break; done)
SCHEDULES ?= 1000000
export SHARED ?= ../shared
# Each cluster test starts a control plane of its own, and spends much of its time waiting for it.
export RUST_TEST_THREADS ?= 3

TARGET := $(or $(CARGO_TARGET_DIR),target)
WITH_HELM := tools="$$($(TARGET)/debug/tools)" && PATH="$$tools:$$PATH"
BENCH := $(TARGET)/debug/bench --operator $(TARGET)/release/gpu-operator
WITH_RIVAL := $(if $(RIVAL),--rival '$(RIVAL)' --rival-crds '$(RIVAL_CRDS)')

.PHONY: help demo image test e2e faults driver-image-test conformance lint generate schedules bench bench-scale soak release binaries test-binaries
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-18s %s\n", $$1, $$2 }' Makefile

demo: binaries ## Show an install, an upgrade, a repair and a rollback on a local cluster; KEEP=1 leaves it up
	@$(TARGET)/debug/demo --operator $(TARGET)/debug/gpu-operator $(if $(filter-out 0,$(KEEP)),--keep)

# Docker keeps several platforms under one tag. The other two keep them in a manifest list.
comma := ,
NAME_FLAG = $(if $(and $(findstring $(comma),$(PLATFORMS)),$(filter podman buildah,$(notdir $(BUILDER)))),--manifest,--tag)

image: ## Build IMAGE with docker, podman or buildah, for this machine or PLATFORMS=linux/amd64,linux/arm64
	$(or $(BUILDER),$(error none of docker, podman and buildah works here)) build \
		$(if $(PLATFORMS),--platform $(PLATFORMS)) $(NAME_FLAG) $(IMAGE) .

test: ## Run every test that needs no root and no outside data, RUST_TEST_THREADS at a time
	cargo test --locked
	cargo run --locked --bin schedules

e2e: binaries ## Run the chart on two real kubelets; needs root. KEEP=1 leaves the cluster up
	@$(TARGET)/debug/e2e --operator $(TARGET)/debug/gpu-operator --device-plugin $(TARGET)/debug/device-plugin \
		$(if $(filter-out 0,$(KEEP)),--keep)

faults: ## Put every fault into an install, an upgrade and a repair; SEED picks the moments
	cargo test --locked --test cluster -- --include-ignored faults::

driver-image-test: ## Build, sign and push AMD driver images on loopback; needs root and the tools in docs/amd-driver.md
	cargo test --locked --test amd -- --ignored real_build

conformance: ## Check agreement with the vendors, against the data set in SHARED
	cargo test --locked --test conformance

lint: binaries ## Check formatting, Rust, dependencies, shell scripts, the chart and config/; needs cargo-deny and shellcheck
	cargo fmt --all --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test conformance -- -D warnings
	cargo deny --locked --workspace check --deny warnings licenses bans
	shellcheck $$(git ls-files '*.sh' .ci/run)
	$(WITH_HELM) helm lint --strict charts/gpu-operator
	$(WITH_HELM) config/generate.sh --check

generate: binaries ## Rewrite the CRDs from the Rust types, and config/ from the chart
	UPDATE_GENERATED=1 cargo test --locked --test generated
	$(WITH_HELM) config/generate.sh

schedules: ## Drive the planner through a million random schedules, or SCHEDULES of them from SEED on
	cargo run --locked --bin schedules -- --count $(SCHEDULES) --seed $(SEED)

bench: release ## Measure a fleet of NODES nodes, an upgrade, repairs and the agent; RIVAL= RIVAL_CRDS= compares
	@$(BENCH) $(WITH_RIVAL) fleet --nodes $(NODES) --vendor $(VENDOR)
ifeq ($(VENDOR),nvidia)
	@$(BENCH) $(WITH_RIVAL) upgrade
	@$(BENCH) repair --nodes $(NODES)
	@$(BENCH) agent
endif

bench-scale: release ## Measure many policies, kernels and pods, joins, a relist, and an upgrade of 1,000 nodes
	@$(BENCH) scale --nodes $(NODES)
	@$(BENCH) upgrade --nodes 1000 --parallel 100 --bystanders 0

soak: release ## Read the operator's memory during 30 minutes of churn
	@$(BENCH) soak

# Here -p is wanted: it leaves out the testbed's features, as the image's build does.
release: binaries
	cargo build --locked --release -p gpu-operator

binaries:
	cargo build --locked

test-binaries:
	cargo test --locked --no-run
