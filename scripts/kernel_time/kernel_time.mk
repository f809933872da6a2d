# The library with which scripts/bench_programs.py measures kernel time.

KERNEL_TIME := $(BUILD)/tests/libkernel_time.so

# Toolkits before 13 keep CUPTI's headers apart.
CUPTI_HEADER := $(firstword $(wildcard $(addsuffix /include/cupti.h, \
	$(CUDA_HOME) $(CUDA_HOME)/extras/CUPTI)))

bench-programs: $(if $(CUPTI_HEADER),$(KERNEL_TIME))

$(BUILD)/objects/scripts/kernel_time/%.o: LANGUAGE += -isystem $(CUDA_HOME)/extras/CUPTI/include

$(KERNEL_TIME): $(call objects,scripts/kernel_time/*.c)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-z,nodelete $^ -o $@ $(SYSTEM_LIBRARIES)
