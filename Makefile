BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Tests format loop files of their own, which takes root.
ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env env "PATH=$(PATH)")
PYTEST := $(ROOT) pytest -q -ra
VM := python -m ansible_collections.fsrig.testbed.plugins.plugin_utils.vm
CHROMIUM := $(if $(shell grep -x ID=ubuntu /etc/os-release),chromium-browser,chromium)

.PHONY: setup setup-test demo test here in-vm quick lint test-unit test-native test-py38 test-vm test-long \
	test-kernel long-here long-in-vm test-authoring test-idle test-releases test-demo test-newest-ansible test-server dist docs pins

setup:
	@scripts/system-packages python3-venv python3-apt git openssh-client qemu-system-x86 qemu-utils \
		mmdebstrap debian-archive-keyring e2fsprogs patch xz-utils
	@$(MAKE) --no-print-directory -s .venv/ready

.venv/ready: pyproject.toml requirements.txt constraints.txt
	/usr/bin/python3 -m venv .venv
	$(BIN)/pip install -q -c constraints.txt uv
	$(BIN)/uv pip install -q --system-certs --compile-bytecode -p .venv -c constraints.txt -e . --group dev
	touch $@

.venv38/ready: | setup
	scripts/venv 3.8 .venv38
	.venv38/bin/python -m pip install -q pytest==8.3.5 jinja2==3.1.6
	touch $@

.venv/sshd/ready: scripts/download-packages | setup
	scripts/download-packages .venv/sshd openssh-server sudo
	touch $@

setup-test: setup .venv38/ready .venv/sshd/ready
	@scripts/system-packages locales strace rsync fdisk fonts-dejavu-core poppler-utils $(CHROMIUM)
	@ansible-playbook tests/setup.yml -i localhost, -c local

demo: setup
	@ansible-playbook bench.yml -i lab; status=$$?; $(VM) down; \
		[ $$status = 0 ] && echo "Report: $$(ls -td $(CURDIR)/results/*/report.html | head -n 1)"

# Two lanes of about the same length, a core each. The image comes first: its build would hold on to the other lane's mounts.
# Only one lane may use this machine's devices: mkfs.btrfs reads them all, and tests count their own device's reads.
test: setup-test
	$(VM) build
	@$(MAKE) --no-print-directory -j2 --output-sync=line here in-vm

here:
	@$(MAKE) --no-print-directory -j1 -o setup -o setup-test test-native test-py38

in-vm:
	@$(MAKE) --no-print-directory -j1 -o setup -o setup-test lint test-unit test-vm molecule-default molecule-pmem

quick: setup
	ruff check -q .
	@$(MAKE) --no-print-directory -j2 --output-sync=target quick-host quick-control

quick-%:
	$(PYTEST) tests/$* -m "not slow and not long and not root"

.venv-galaxy/ready: pyproject.toml constraints.txt | setup
	$(BIN)/uv venv -q --clear -p .venv .venv-galaxy
	grep -Ev '^(attrs|ansible-lint)=' constraints.txt | \
		$(BIN)/uv pip install -q --system-certs --compile-bytecode -p .venv-galaxy -c - --group galaxy
	touch $@

lint: setup .venv-galaxy/ready
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache --no-logo
	ansible-lint
	python scripts/docs.py --check
	scripts/check-collection

test-unit: setup-test
	$(PYTEST) -p no:cacheprovider --ignore tests/vm -m "not root and not long and not idle"

test-native: setup-test
	$(PYTEST) --ignore tests/vm -m "root and not long and not idle"

test-py38: setup-test
	$(ROOT) .venv38/bin/python -m pytest -q -ra tests/host -m "not slow and not long"

test-vm: setup-test
	$(PYTEST) -p no:cacheprovider tests/vm -m "not long and not releases and not authoring and not kernels and not server"

test-long: setup-test
	$(VM) build
	@$(MAKE) --no-print-directory -j2 -k --output-sync=line -o setup -o setup-test long-here long-in-vm

long-here:
	$(PYTEST) --ignore tests/vm -m long -k "not test_the_demo"

long-in-vm:
	$(PYTEST) -p no:cacheprovider --durations=5 tests/vm -m long

test-authoring: setup-test
	$(PYTEST) --durations=5 tests/vm -m authoring

test-idle: setup-test
	$(PYTEST) -s tests/playbooks -m idle

test-releases: setup-test
	$(PYTEST) --durations=0 --durations-min=60 -m releases

test-demo: setup-test
	$(PYTEST) tests/playbooks/test_readme.py::test_the_demo

# No pins, and a new environment each time. The package `ansible` may lag behind ansible-core, so that is upgraded last.
test-newest-ansible: setup-test
	scripts/venv 3.13 .venv-newest
	uv pip install -q --system-certs -p .venv-newest -e . ansible hypothesis pytest
	uv pip install -q --system-certs -p .venv-newest --upgrade-package ansible-core ansible-core
	uv pip list -q -p .venv-newest | grep ^ansible
	$(ROOT) .venv-newest/bin/python -m pytest -q -ra tests/control/test_terminal.py \
		$(addprefix tests/playbooks/test_,ansible.py journey.py typos.py)

test-kernel: setup-test
	@scripts/system-packages build-essential flex bison bc libelf-dev libssl-dev
	$(PYTEST) --durations=5 tests/vm -m kernels

test-server: setup
	@scripts/system-packages ovmf
	$(PYTEST) -s --durations=5 tests/vm -m server

molecule-%: setup
	molecule -c molecule/shared/base.yml test -s $*

benchmark-%: setup-test
	$(ROOT) python -m benchmarks.$*

dist: setup
	python -m build --outdir dist .
	trap 'rm -f COMMIT' EXIT; python plugins/plugin_utils/runs/commit.py > COMMIT && \
		ansible-galaxy collection build --force --output-path dist

docs: setup
	python scripts/docs.py

pins:
	$(BIN)/uv pip freeze -q -p .venv --exclude-editable > constraints.txt
