# The chain that scripts/bench_overlap.py times, for a GPU and for the simulation.

CHAIN := $(BUILD)/tests/chain

bench-programs: $(CHAIN)/chain $(CHAIN)/chain-sim $(SIM)/twins/scripts/chain/relax.so

$(BUILD)/objects/scripts/chain/chain.o: scripts/chain/chain.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -MMD -MP -c)

$(CHAIN)/chain: $(BUILD)/objects/scripts/chain/chain.o
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS))

$(CHAIN)/chain-sim: $(BUILD)/objects/scripts/chain/chain.o
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -cudart shared)
