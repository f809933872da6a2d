# What ktune costs the host; see docs/benchmarks.md.

OVERHEAD := $(BUILD)/tests/overhead
OVERHEAD_PROGRAMS := $(OVERHEAD)/overhead $(OVERHEAD)/kernels.fatbin \
	$(SIM)/twins/scripts/overhead/kernels.so

.PHONY: bench bench-programs
bench-programs: $(PRODUCTS) sim $(OVERHEAD_PROGRAMS)

bench: setup
	@echo 'Building the benchmark...'
	@$(MAKE) -s $(PARALLEL) bench-programs
	@scripts/bench_overhead.py --build $(BUILD)
	@scripts/bench_auto.py --build $(BUILD)
	@scripts/bench_overlap.py --build $(BUILD)
	@scripts/bench_jit.py --build $(BUILD)
	@scripts/bench_triton.py --build $(BUILD)
	@scripts/bench_picks.py --build $(BUILD)
	@scripts/bench_memory.py --build $(BUILD)
	@scripts/bench_startup.py --build $(BUILD)

$(OVERHEAD)/libsink.so: $(call objects,scripts/overhead/sink.c)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F) $^ -o $@ $(SYSTEM_LIBRARIES)

# The sink comes before the driver, so ktune passes launches on to it.
$(OVERHEAD)/overhead: $(call objects,scripts/overhead/main.c scripts/overhead/workload.c) \
		$(OVERHEAD)/libsink.so $(SIM)/libcuda.so.1
	$(LINK) $^ -o $@ -Wl,-rpath,'$$ORIGIN' $(SYSTEM_LIBRARIES)

$(OVERHEAD)/kernels.fatbin: scripts/overhead/kernels.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -fatbin)
