# The loop that scripts/bench_auto.py times and tests/gpu runs, for a GPU and for the simulation.

LOOP := $(BUILD)/tests/loop

bench-programs: $(addprefix $(LOOP)/,loop loop-sim advance.fatbin) \
	$(SIM)/twins/scripts/loop/advance.so

$(BUILD)/objects/scripts/loop/loop.o: scripts/loop/loop.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -MMD -MP -c)

$(LOOP)/loop: $(BUILD)/objects/scripts/loop/loop.o
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS))

$(LOOP)/loop-sim: $(BUILD)/objects/scripts/loop/loop.o
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -cudart shared)

$(LOOP)/advance.fatbin: scripts/loop/advance.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -fatbin)
