# The programs of the benchmarks that measure tuning itself; see docs/benchmarks.md.

TUNING_PROGRAMS := $(addprefix $(BUILD)/tests/tuning/,first_launch picks)

bench-programs: $(TUNING_PROGRAMS)

$(BUILD)/objects/scripts/tuning/%.o: scripts/tuning/%.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -MMD -MP -c)

$(TUNING_PROGRAMS): $(BUILD)/tests/tuning/%: $(BUILD)/objects/scripts/tuning/%.o
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS))
