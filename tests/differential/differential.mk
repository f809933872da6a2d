# Compares generated and hand-written kernels with what the PTX compiler makes of them.

DIFFERENTIAL := $(BUILD)/tests/differential
DIFFERENTIAL_OBJECTS := $(BUILD)/objects/tests/differential

test-programs: $(DIFFERENTIAL)

$(DIFFERENTIAL): $(call objects,tests/differential/*.c tests/differential/*/*.c) \
		$(PROGRAM) $(SHARED) | sim
	@mkdir -p $(@D)
	$(LINK) $^ -o $@ $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

$(DIFFERENTIAL_OBJECTS)/main.o: LANGUAGE += -DTOOLKIT='"$(CUDA_HOME)"'
$(DIFFERENTIAL_OBJECTS)/cases.o: tests/differential/cases.cu
$(DIFFERENTIAL_OBJECTS)/generator/generator.o: tests/differential/generator/prelude.cuh
