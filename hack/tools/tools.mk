# Installs the development tools into bin/. Go tools are pinned in go.mod beside this file.
# The others come from conda-forge where micromamba is present, and otherwise from PATH.

KUBERNETES_VERSION := 1.34
MICROMAMBA := $(shell command -v micromamba)

go-tool = go -C hack/tools build -o $(CURDIR)/$@ $(1)
conda-env = $(MICROMAMBA) create --quiet --yes --prefix $(CURDIR)/bin/env/$(1) --override-channels --channel conda-forge $(2)
# $(call conda-tools,ENV,PACKAGES,PROGRAMS) also links the programs into bin/.
conda-tools = $(call conda-env,$(1),$(2)) && ln -sf $(addprefix env/$(1)/bin/,$(3)) bin/

bin/controller-gen: hack/tools/go.mod
	$(call go-tool,sigs.k8s.io/controller-tools/cmd/controller-gen)
	@touch $@

bin/setup-envtest: hack/tools/go.mod
	$(call go-tool,sigs.k8s.io/controller-runtime/tools/setup-envtest)
	@touch $@

bin/kind: hack/tools/go.mod
	$(call go-tool,sigs.k8s.io/kind)
	@touch $@

ifdef MICROMAMBA
LINTERS := bin/env/linters/.installed
CLIENTS := bin/env/clients/.installed

# A download of the pinned version saves two CPU minutes of compiling.
bin/golangci-lint: hack/tools/go.mod
	$(call conda-env,golangci-lint,golangci-lint=$(shell sed -n 's|.*/golangci-lint/v2 v\([^ ]*\).*|\1|p' $<))
	install bin/env/golangci-lint/bin/golangci-lint $@

$(LINTERS): hack/tools/tools.mk
	$(call conda-tools,linters,ruff=0.16.9 mypy=2.3.0 shellcheck=0.11.0,ruff mypy shellcheck)
	@touch $@

$(CLIENTS): hack/tools/tools.mk
	$(call conda-tools,clients,kubernetes-client=$(KUBERNETES_VERSION) kubernetes-helm=4.2.0,kubectl helm)
	@touch $@
else
bin/golangci-lint: hack/tools/go.mod
	$(call go-tool,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)
	@touch $@
endif

# ENVTEST_ASSETS is a shell word for the folder that holds kube-apiserver and etcd.
ifdef KUBEBUILDER_ASSETS
ENVTEST_ASSETS := "$(KUBEBUILDER_ASSETS)"
else ifdef MICROMAMBA
ENVTEST := bin/env/envtest/.installed
ENVTEST_ASSETS := "$(CURDIR)/bin/env/envtest/bin"
$(ENVTEST): hack/tools/tools.mk
	$(call conda-env,envtest,kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) etcd)
	@touch $@
else
ENVTEST := bin/setup-envtest
ENVTEST_ASSETS := $$(setup-envtest use $(KUBERNETES_VERSION) --bin-dir "$(CURDIR)/bin/envtest" --print path)
endif

bin/env/peers/bin/python:
	$(if $(MICROMAMBA),,$(error install micromamba, or set PYTHON to a Python with torch, numpy and gmpy2))
	$(call conda-env,peers,python=3.12 pytorch-cpu numpy gmpy2)

.PHONY: tools
tools: bin/golangci-lint $(LINTERS) $(CLIENTS) $(ENVTEST)
