#!/usr/bin/env bash
# Runs test/e2e against a real kubelet, with the image built from the Dockerfile: on kind where a
# Docker engine runs, and otherwise on hack/testcluster. Run it through `make e2e`.
#
#   E2E_KEEP=1   reuse a running cluster, and leave it up
#   E2E_FLAGS    flags for go test, such as -test.run=TestDigits
set -euo pipefail
cd "$(dirname "$0")/.."

WORK=$PWD/bin/e2e
export E2E_BINARY=$PWD/bin/fedauction E2E_BUSYBOX=localhost/busybox:1
# The tag follows the binary, so that a kept cluster never runs an earlier build.
E2E_IMAGE=localhost/fedauction:e2e-$(git hash-object "$E2E_BINARY" | cut -c1-12)
export E2E_IMAGE

# Each backend defines build, running, up, load and down. A command reaches its cluster through INSIDE.

use_kind() {
  make --no-print-directory bin/kind
  export KUBECONFIG=$WORK/kubeconfig KIND_CLUSTER_NAME=fedauction-e2e
  INSIDE=(env)
  build() { docker build --build-arg VERSION="$VERSION" --tag "$E2E_IMAGE" .; }
  running() { kind export kubeconfig 2>/dev/null; }
  up() {
    kind create cluster --wait 3m
    docker build --tag "$E2E_BUSYBOX" - <<<'FROM docker.io/library/busybox:1'
    kind load docker-image "$E2E_BUSYBOX"
  }
  load() { kind load docker-image "$E2E_IMAGE"; }
  down() { kind delete cluster --quiet; }
}

use_testcluster() {
  CLUSTER=$PWD/hack/testcluster/cluster
  INSIDE=("$CLUSTER" exec)
  build() { hack/testcluster/build-image "$E2E_IMAGE" "$WORK/image.tar" --build-arg VERSION="$VERSION"; }
  running() { "$CLUSTER" exec true 2>/dev/null; }
  up() { "$CLUSTER" up; }
  load() { "$CLUSTER" load "$WORK/image.tar"; }
  down() { "$CLUSTER" down; }
}

dump() {
  local namespace
  "${INSIDE[@]}" kubectl get pods --all-namespaces --output wide
  "${INSIDE[@]}" kubectl get events --all-namespaces --field-selector type=Warning
  for namespace in $("${INSIDE[@]}" kubectl get deployments --all-namespaces --no-headers \
    --field-selector metadata.name=fedauction-operator --output custom-columns=:metadata.namespace); do
    "${INSIDE[@]}" kubectl logs --namespace "$namespace" deployment/fedauction-operator --all-pods --tail 200
  done
}

finish() {
  local status=$?
  set +e
  ((status == 0)) || dump
  [[ ${E2E_KEEP:-} == 1 ]] || down
  ((status == 0)) || echo FAIL
  exit "$status"
}

mkdir -p "$WORK"
if docker info >/dev/null 2>&1; then use_kind; else use_testcluster; fi

# A mistake in the code shows before a cluster starts, and no compiler competes with the cluster.
go test -c -vet=off -tags e2e -o "$WORK/e2e.test" ./test/e2e
build

if [[ ${E2E_KEEP:-} != 1 ]] || ! running; then up; fi
trap finish EXIT
load

# The tests mostly wait, so more of them than cores run at once.
read -ra flags <<<"-timeout=15m -parallel=10 ${E2E_FLAGS:-}"
go test -exec "${INSIDE[*]}" -v -count=1 -vet=off -tags e2e ./test/e2e "${flags[@]}"
