# The program that measures layer norm's errors, for a GPU and for the simulation.

LAYER_NORM_OBJECT := $(BUILD)/objects/tests/preload/layer_norm/app.o

preload-tests: $(PRELOAD)/layer-norm $(PRELOAD)/layer-norm-sim \
	$(BUILD)/sim/twins/tests/preload/layer_norm/kernels.so

$(LAYER_NORM_OBJECT): tests/preload/layer_norm/app.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -MMD -MP -c)

$(PRELOAD)/layer-norm $(PRELOAD)/layer-norm-sim: $(LAYER_NORM_OBJECT)
	$(link_application)
