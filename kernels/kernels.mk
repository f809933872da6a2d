# The kernel families' sample applications, for a GPU and for the simulation.

FAMILIES := matmul softmax pointwise row_sums accumulate
FAMILY_APPS := $(FAMILIES:%=$(BUILD)/kernels/%)
FAMILY_SIM_APPS := $(FAMILY_APPS:%=%-sim)
FAMILY_TWINS := $(FAMILIES:%=$(BUILD)/sim/twins/kernels/%/original.so)

.PHONY: families
families: $(FAMILY_APPS) $(FAMILY_SIM_APPS) $(FAMILY_TWINS)

$(BUILD)/objects/kernels/%/app.o: kernels/%/app.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -MMD -MP -c)

$(FAMILY_APPS): $(BUILD)/kernels/%: $(BUILD)/objects/kernels/%/app.o
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS))

$(FAMILY_SIM_APPS): $(BUILD)/kernels/%-sim: $(BUILD)/objects/kernels/%/app.o
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -cudart shared)
