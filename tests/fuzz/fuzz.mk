# libFuzzer targets for the readers: a program for each fuzz_*.c.
#   make fuzz                     each for a fixed number of runs from a fixed seed
#   make fuzz FUZZ_SECONDS=600    all at once for that long, going on from earlier such runs
#   make fuzz FUZZ=policy         only some

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_PROGRAMS := $(FUZZ:%=$(BUILD)/fuzz_%)
FUZZ_FENCED := open opendir readlink realpath stat
FUZZ_IMAGES := $(addprefix $(BUILD)/seeds/image/variables.,cubin fatbin ptx)

# A fortified call has another name, and would pass the fence. Arenas show their overruns to the
# sanitizer only under a macro that gcc defines and older clangs do not.
FUZZ_CFLAGS := -O1 -gline-tables-only -U_FORTIFY_SOURCE -D__SANITIZE_ADDRESS__

.PHONY: fuzz fuzz-programs

fuzz:
	@scripts/setup.sh '$(NVCC)' --fuzz
	@echo 'Building the fuzz targets...'
	@$(MAKE) -s $(PARALLEL) fuzz-programs BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(FUZZ_CFLAGS)' SANITIZE=address,undefined,fuzzer-no-link
	@tests/fuzz/run.sh $(BUILD)/fuzz '$(FUZZ_SECONDS)' $(FUZZ)

fuzz-programs: $(FUZZ_PROGRAMS) $(FUZZ_IMAGES)

$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/objects/tests/fuzz/%.o \
		$(call objects,tests/fuzz/support/*.c) $(SHARED)
	$(LINK) -fsanitize=fuzzer $(FUZZ_FENCED:%=-Wl,--wrap=%) $(filter %.o,$^) $(filter %.a,$^) \
		-o $@ $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

$(BUILD)/fuzz_image: $(call objects,preload/library/objects/image.c)
$(BUILD)/fuzz_report: $(call objects,$(addprefix preload/cli/,auto_policy.c format.c \
	hot_kernels.c kernel_labels.c policy_text.c \
	$(addprefix report/,data.c html.c policy_out.c programs.c standing.c text.c)))

$(FUZZ_IMAGES): $(BUILD)/seeds/image/variables.%: tests/fuzz/variables.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_COMMON) -arch=sm_$(firstword $(CUDA_ARCHITECTURES)) -$* $< -o $@
