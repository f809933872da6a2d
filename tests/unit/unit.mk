# Tests of the policy language and of what needs no driver: a program for each test_*.c.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,tests/unit/support/*.c)

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/objects/%.o $(UNIT_SUPPORT) $(PROGRAM) $(SHARED) $(CMOCKA)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) -o $@ \
		$(CMOCKA_LIBRARIES) $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

$(BUILD)/tests/unit/test_launch_cache: $(call objects,preload/library/objects/launch_cache.c)
$(BUILD)/tests/unit/test_export_image: $(call objects,$(addprefix preload/library/, \
	profile/export_image.c objects/module.c objects/image.c core/object_lock.c))
$(BUILD)/tests/unit/test_compilers: $(BUILD)/sim/libcuda.so.1
$(BUILD)/tests/unit/test_key_table: $(call objects,$(addprefix preload/library/, \
	objects/key_table.c objects/subkeys.c objects/allocations.c objects/context.c core/*.c))

ATEN_TESTS := $(addprefix $(BUILD)/tests/unit/test_pytorch_,elementwise cat roll)
$(ATEN_TESTS): $(call objects,tests/unit/aten/*.c) \
	$(BUILD)/sim/libcuda.so.1 $(BUILD)/sim/libnvrtc.so | sim
$(ATEN_TESTS): private SYSTEM_LIBRARIES += \
	$(addprefix $(BUILD)/sim/,libcuda.so.1 libnvrtc.so) -Wl,-rpath,$(abspath $(BUILD)/sim)
