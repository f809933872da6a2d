# make           the library and the ktune program
# make setup     the Debian packages that building and testing need
# make test      everything that can be tested on this machine
# make demo      a sample application, bare and then recompiled
# make bench     the host time that ktune adds; on a GPU, also what tuning costs and picks
# make lint      formatting and static analysis
# make fuzz      the readers under libFuzzer, briefly
# make stress    many ranks, failing calls, kills and a soak
# make install   under PREFIX, staged in DESTDIR; `make uninstall` undoes it
# make dist      a tarball that works wherever it is unpacked

BUILD ?= build
CUDA_HOME ?= $(patsubst %/bin/nvcc,%,$(firstword \
	$(realpath $(shell command -v nvcc) /usr/local/cuda/bin/nvcc)))
NVCC ?= $(CUDA_HOME)/bin/nvcc
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_HOME)/include))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) \
	-fPIC -fvisibility=hidden -MMD -MP
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS)
STATIC_LIBRARIES := -l:libyaml.a -l:libjson-c.a -l:libsupc++.a
SYSTEM_LIBRARIES := -pthread -ldl -lm

# The simulated driver knows an image by the names in it, so images are not compressed.
NVCC_COMMON := -O2 -I. --no-compress $(if $(WERROR),-Werror all-warnings)
# For samples and tests. Later GPUs compile the PTX.
CUDA_ARCHITECTURES ?= 75 90
NVCC_FLAGS := $(NVCC_COMMON) -Xcompiler -Wall \
	$(foreach cc,$(CUDA_ARCHITECTURES),-gencode arch=compute_$(cc),code=\"sm_$(cc),compute_$(cc)\")

# cmocka is a shared library only. With a copy, a finished build can be tested on another machine.
CMOCKA := $(BUILD)/tests/libcmocka.so.0
CMOCKA_LIBRARIES := -lcmocka -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..'

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard $(1)))

# Sanitizers do not touch what nvcc builds, nor the twins. With REUSE=folder these are links into
# that build, which must be finished.
reused = $(patsubst $(BUILD)/%,$(REUSE)/%,$@)
reuse_or = $(if $(REUSE),ln -sfr "$$(realpath -e $(reused))" $@,$(1))
nvcc = $(call reuse_or,$(NVCC) $(1) $< -o $@)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all setup test demo lint clean
all:

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(CMOCKA):
	@mkdir -p $(@D)
	cp -L "$$($(CC) -print-file-name=$(@F))" $@

include preload/preload.mk tests/sim/sim.mk kernels/kernels.mk tests/unit/unit.mk \
	tests/preload/preload.mk tests/compatibility/compatibility.mk tests/fuzz/fuzz.mk \
	tests/stress/stress.mk tests/tests.mk \
	scripts/overhead/overhead.mk scripts/tuning/tuning.mk scripts/packaging/packaging.mk
include preload/fatbin/fatbin.mk tests/fatbin/fatbin.mk scripts/kernel_time/kernel_time.mk \
	tests/ptx/ptx.mk tests/differential/differential.mk scripts/loop/loop.mk \
	scripts/chain/chain.mk scripts/graphs/graphs.mk
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)

# The packages must be there before anything is compiled, hence the second make.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

setup:
	@scripts/setup.sh '$(NVCC)'

test: setup
	@echo 'Building the tests...'
	@$(MAKE) -s $(PARALLEL) test-programs
	@scripts/test.sh $(BUILD) $(if $(SANITIZE),--trace=on --arch=90)

demo: setup
	@echo 'Building the demo...'
	@$(MAKE) -s $(PARALLEL) all sim $(filter %/matmul %/matmul-sim %/matmul/original.so, \
		$(FAMILY_APPS) $(FAMILY_SIM_APPS) $(FAMILY_TWINS))
	@scripts/demo.sh $(BUILD)

lint:
	@scripts/setup.sh '$(NVCC)' --lint
	@scripts/lint.sh $(LANGUAGE)

clean:
	rm -rf $(BUILD)
