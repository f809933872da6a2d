# libktune.so and the ktune program.

COMMON_OBJECTS := $(call objects,preload/common/*.c)
LIBRARY_OBJECTS := $(call objects,preload/library/*.c)
TUNER_OBJECTS := $(call objects,preload/tuner/*.c preload/tuner/*/*.c)
TUNER_KERNELS := $(BUILD)/objects/preload/tuner/kernels.fatbin
PRODUCTS := $(BUILD)/libktune.so $(BUILD)/ktune

all: $(PRODUCTS)

$(BUILD)/libktune.so: $(LIBRARY_OBJECTS) $(COMMON_OBJECTS) $(POLICY_OBJECTS) \
		preload/library/exports.map
	$(LINK) -shared -Wl,--version-script,preload/library/exports.map,--exclude-libs,ALL \
		-Wl,-Bsymbolic,-z,nodelete,--as-needed $(filter %.o,$^) -o $@ \
		$(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

# The sanitizers look up symbols before their own code can run.
$(BUILD)/objects/preload/library/dlsym.o: SANITIZERS :=

$(BUILD)/ktune: $(TUNER_OBJECTS) $(COMMON_OBJECTS) $(POLICY_OBJECTS)
	$(LINK) $^ -o $@ $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

$(TUNER_KERNELS): preload/tuner/kernels.cu preload/tuner/kernels.h
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_COMMON) -arch=all-major -fatbin $< -o $@

$(BUILD)/objects/preload/tuner/worker/toolbox.o: $(TUNER_KERNELS)
$(BUILD)/objects/preload/tuner/worker/toolbox.o: LANGUAGE += -Wa,-I$(dir $(TUNER_KERNELS))
