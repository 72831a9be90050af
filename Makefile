GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -X main.version=$(VERSION)

# Without a C compiler and libjpeg-turbo's headers everything still builds, on engine go.
HAVE_TURBO := $(shell echo 'int main(void) { return !jpeg_crop_scanline; }' | \
	$$($(GO) env CC) $(CGO_CPPFLAGS) $(CGO_CFLAGS) -w -include stdio.h -include jpeglib.h -x c - -o /dev/null \
	$(CGO_LDFLAGS) -ljpeg >/dev/null 2>&1 && echo yes)
ifneq ($(HAVE_TURBO),yes)
export CGO_ENABLED := 0
$(warning libjpeg-turbo's headers or a C compiler are missing, so this build has only the slow engine go. \
	Install libjpeg-dev and gcc (Debian, Ubuntu) or libjpeg-turbo-devel and gcc (Fedora))
endif

# Tools for `make bench` and `make lint` come from conda-forge, once, and stay outside the clone.
TOOLS ?= $(HOME)/.cache/iobound
TORCH_PYTHON ?= $(TOOLS)/torch/bin/python
JOBS_PYTHON ?= $(TOOLS)/jobs/bin/python
OLDEST_PYTHON ?= $(TOOLS)/torch-oldest/bin/python
DALI_PYTHON ?= $(TOOLS)/dali/bin/python
DATASETS_PYTHON ?= $(TOOLS)/datasets/bin/python
LINT_BIN ?= $(TOOLS)/lint/bin
ACTIONLINT ?= $(TOOLS)/actionlint/bin/actionlint
AUDITWHEEL ?= $(TOOLS)/auditwheel/bin/auditwheel
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
APIDIFF ?= $(TOOLS)/apidiff-$(APIDIFF_VERSION)/apidiff
WEED ?= $(TOOLS)/seaweedfs/bin/weed
CONDA_CREATE := micromamba create --quiet --yes --override-channels -c conda-forge
CUDA_HOME ?= /usr/local/cuda
PHOTOS ?= ../shared/testdata/photos

.PHONY: build run tools test test-installs test-variants test-jobs test-s3 test-wheel rigs fuzz lint api-check generate bench bench-scale bench-intervals bench-guard bench-gpu bench-loader dist wheel clean

build:
	$(GO) build -ldflags '$(LDFLAGS)' -o bin/iobound ./cmd/iobound

run: build
	bin/iobound run $(ARGS)

# The longest package starts first, and others fill the time in which tests sleep.
test:
	$(GO) test -p 4 ./cmd/... ./...

# The builds that `make test` does not cover on an x86-64 machine with libjpeg, and the tests that need PyTorch.
# Under the race detector, two packages run alone: beside another, their tests of slow storage would lack CPU time.
# Those that only compute, on one goroutine, are left out of it. Without cgo, test-installs runs the program itself.
RACE_ALONE := ./bench ./cmd/iobound
packages_but = $(filter-out $(shell $(GO) list $(1)),$(shell $(GO) list ./...))
test-variants: export GORACE := atexit_sleep_ms=0
test-variants: $(TORCH_PYTHON) $(OLDEST_PYTHON)
	CGO_ENABLED=0 $(GO) test -p 4 $(call packages_but,./cmd/iobound)
	$(GO) test -tags noasm,staticjpeg ./decode/... ./internal/libjpeg
	$(GO) test -race -p 1 $(RACE_ALONE)
	$(GO) test -race $(call packages_but,$(RACE_ALONE) ./reports/... ./decode ./bench/result)
	IOBOUND_TEST_PYTHON=$(TORCH_PYTHON) IOBOUND_TEST_OLDEST=$(OLDEST_PYTHON) $(GO) test -count=1 -run PyTorch ./cmd/iobound ./bench/internal/job/... ./python

# Real training jobs on CPU PyTorch, and jobs whose right answer is known. Run nothing else beside them.
test-jobs: $(JOBS_PYTHON) $(OLDEST_PYTHON)
	IOBOUND_TEST_JOBS=$(JOBS_PYTHON) IOBOUND_TEST_OLDEST=$(OLDEST_PYTHON) $(GO) test -count=1 -timeout 40m -parallel 4 -v -run '^TestJob' ./cmd/iobound

# Object storage on a real S3 server, which the tests start on loopback.
test-s3: $(WEED) $(TORCH_PYTHON)
	IOBOUND_TEST_WEED=$(WEED) IOBOUND_TEST_PYTHON=$(TORCH_PYTHON) $(GO) test -count=1 -v -run '^TestRealS3' ./loader ./cmd/iobound

# Storage, photos and CPUs whose right verdict is known. Run nothing else beside them.
rigs:
	IOBOUND_TEST_RIGS=1 $(GO) test -count=1 -timeout 30m -parallel 16 -v -run '^TestRig' ./cmd/iobound

FUZZ_TIME ?= 30s
fuzz:
	@set -e; for package in $$($(GO) list ./...); do \
		for target in $$($(GO) test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			$(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 2s $$package; \
		done; \
	done

# The second pass covers the packages that have build tags. A cache that clones share would name files in one that is gone.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/build/lint-cache
lint: $(LINT_BIN)/golangci-lint $(ACTIONLINT)
	$(LINT_BIN)/golangci-lint run ./...
	CGO_ENABLED=0 $(LINT_BIN)/golangci-lint run --build-tags noasm ./decode/... ./internal/libjpeg
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) vet ./...
	cd decode/internal/kernel/_generate && $(LINT_BIN)/golangci-lint run ./...
	$(LINT_BIN)/ruff check .
	$(LINT_BIN)/ruff format --check .
	$(LINT_BIN)/mypy
	$(ACTIONLINT) docs/ci/github.yml

api-check: $(APIDIFF)
	GO=$(GO) APIDIFF=$(APIDIFF) sh scripts/check_api.sh

generate:
	$(GO) generate ./...

bench: build $(TORCH_PYTHON) $(DALI_PYTHON)
	mkdir -p build
	$(CC) -O2 benchmarks/peers/jpeg_floor.c -ljpeg -lm -o build/jpeg_floor
	python3 benchmarks/speed.py $(PHOTOS) --iobound bin/iobound --floor build/jpeg_floor \
		--torch-python $(TORCH_PYTHON) --dali-python $(DALI_PYTHON) $(ARGS)
	python3 benchmarks/memory.py $(PHOTOS) --iobound bin/iobound

bench-loader: build $(TORCH_PYTHON) $(DALI_PYTHON)
	python3 benchmarks/loader.py $(PHOTOS) --iobound bin/iobound --torch-python $(TORCH_PYTHON) --dali-python $(DALI_PYTHON) $(ARGS)

bench-scale: build $(DATASETS_PYTHON)
	$(GO) run ./benchmarks/scale -python $(DATASETS_PYTHON) $(ARGS) $(PHOTOS)

bench-intervals: build
	python3 benchmarks/intervals.py $(PHOTOS) --iobound bin/iobound $(ARGS)

bench-guard: build $(TORCH_PYTHON)
	python3 benchmarks/guard.py $(PHOTOS) --iobound bin/iobound --python $(TORCH_PYTHON) $(ARGS)

bench-gpu: build
	mkdir -p build
	$(CC) -O2 benchmarks/peers/jpeg_floor.c -ljpeg -lm -o build/jpeg_floor
	$(CXX) -O2 -I$(CUDA_HOME)/include benchmarks/peers/nvjpeg_floor.cpp -L$(CUDA_HOME)/lib64 -lnvjpeg -lcudart -o build/nvjpeg_floor
	python3 benchmarks/gpu.py $(PHOTOS) --iobound bin/iobound --jpeg-floor build/jpeg_floor --nvjpeg-floor build/nvjpeg_floor $(ARGS)

dist:
	GO=$(GO) sh scripts/dist.sh $(VERSION)

# Only the newest wheel stays, so that dist/*.whl names one file.
wheel:
	rm -f dist/*.whl
	GO=$(GO) python3 -B scripts/wheel/wheel_backend.py dist $(VERSION)

test-installs:
	GO=$(GO) sh scripts/check_installs.sh

test-wheel: wheel $(OLDEST_PYTHON) $(AUDITWHEEL)
	sh scripts/check_wheel.sh dist/*.whl $(OLDEST_PYTHON) $(AUDITWHEEL)

clean:
	rm -rf bin build dist

# All that .ci/run needs.
tools: $(TORCH_PYTHON) $(OLDEST_PYTHON) $(JOBS_PYTHON) $(WEED) $(LINT_BIN)/golangci-lint $(ACTIONLINT) $(AUDITWHEEL) $(APIDIFF)

$(TOOLS)/torch/bin/python:
	$(CONDA_CREATE) -p $(TOOLS)/torch python=3.12 'pytorch=*=cpu*' 'torchvision=*=cpu*' pillow timm webdataset

$(TOOLS)/jobs/bin/python:
	$(CONDA_CREATE) -p $(TOOLS)/jobs python=3.12 'pytorch=*=cpu*' 'torchvision=*=cpu*' timm lightning albumentations transformers accelerate ultralytics

$(TOOLS)/torch-oldest/bin/python:
	$(CONDA_CREATE) -p $(TOOLS)/torch-oldest python=3.9 'pytorch=2.0.*=cpu*' torchvision 'numpy<2' pillow

$(TOOLS)/dali/bin/python:
	$(CONDA_CREATE) -p $(TOOLS)/dali python=3.11 nvidia-dali-python numpy

$(TOOLS)/seaweedfs/bin/weed:
	$(CONDA_CREATE) -p $(TOOLS)/seaweedfs seaweedfs=4.18

$(TOOLS)/datasets/bin/python:
	$(CONDA_CREATE) -p $(TOOLS)/datasets python=3.12 'pytorch=*=cpu*' 'torchvision=*=cpu*' pillow datasets python-lmdb crc32c

$(TOOLS)/lint/bin/golangci-lint:
	$(CONDA_CREATE) -p $(TOOLS)/lint golangci-lint=2 ruff=0.16 mypy=2.3

$(TOOLS)/auditwheel/bin/auditwheel:
	$(CONDA_CREATE) -p $(TOOLS)/auditwheel auditwheel=6

$(TOOLS)/actionlint/bin/actionlint:
	$(CONDA_CREATE) -p $(TOOLS)/actionlint actionlint=1.7

$(TOOLS)/apidiff-$(APIDIFF_VERSION)/apidiff:
	GOBIN=$(@D) $(GO) install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
