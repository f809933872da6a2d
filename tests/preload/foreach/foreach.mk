# The applications that launch stand-ins for ATen's `_foreach_` kernels, one for each layout of a list.

FOREACH_LAYOUTS := short long
FOREACH_OBJECTS := $(FOREACH_LAYOUTS:%=$(BUILD)/objects/tests/preload/foreach/%.o)
FOREACH_PROGRAMS := $(FOREACH_LAYOUTS:%=$(PRELOAD)/foreach-%)

preload-tests: $(FOREACH_PROGRAMS) $(FOREACH_PROGRAMS:=-sim) \
	$(FOREACH_LAYOUTS:%=$(BUILD)/sim/twins/tests/preload/foreach/%.so)

$(FOREACH_OBJECTS): $(BUILD)/objects/%.o: tests/preload/foreach/app.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -DSTAND_INS='"$*.cu"' -MMD -MP -c)

$(FOREACH_PROGRAMS): $(PRELOAD)/foreach-%: $(BUILD)/objects/tests/preload/foreach/%.o
	$(link_application)

$(FOREACH_PROGRAMS:=-sim): $(PRELOAD)/foreach-%-sim: $(BUILD)/objects/tests/preload/foreach/%.o
	$(link_application)
