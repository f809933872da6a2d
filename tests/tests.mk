# Builds all that scripts/test.sh runs.

COMPILE_TEST := $(BUILD)/tests/kernels/test_compile

$(COMPILE_TEST): $(call objects,tests/kernels/test_compile.c preload/tuner/compile/nvrtc.c \
		preload/tuner/compile/translate.c) $(COMMON_OBJECTS) $(POLICY_OBJECTS) $(CMOCKA)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) -o $@ $(CMOCKA_LIBRARIES) $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

.PHONY: test-programs
test-programs: all families unit-tests preload-tests $(CONFORMANCE) $(COMPILE_TEST)
