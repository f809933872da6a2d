# The application that makes random launches of stand-ins for ATen's kernels on planes.

CHANNELS_OBJECT := $(BUILD)/objects/tests/preload/channels/app.o

preload-tests: $(PRELOAD)/channels $(PRELOAD)/channels-sim \
	$(BUILD)/sim/twins/tests/preload/channels/aten.so

$(CHANNELS_OBJECT): tests/preload/channels/app.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -MMD -MP -c)

$(PRELOAD)/channels $(PRELOAD)/channels-sim: $(CHANNELS_OBJECT)
	$(link_application)
