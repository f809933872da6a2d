# Tests of the policy language and of what needs no driver: a program for each test_*.c.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,tests/unit/support/*.c)

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/objects/%.o $(UNIT_SUPPORT) $(COMMON_OBJECTS) \
		$(POLICY_OBJECTS) $(CMOCKA)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) -o $@ $(CMOCKA_LIBRARIES) $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

$(BUILD)/tests/unit/test_check: $(call objects,preload/tuner/commands/check.c \
	preload/tuner/compile/*.c preload/tuner/review/usage.c preload/tuner/launcher/flags.c)
$(BUILD)/tests/unit/test_draft: $(call objects,preload/tuner/launcher/*.c)
$(BUILD)/tests/unit/test_timing: $(call objects,preload/tuner/supervisor/samples.c)
$(BUILD)/tests/unit/test_race: $(call objects,preload/tuner/supervisor/race.c \
	preload/tuner/supervisor/samples.c)
$(BUILD)/tests/unit/test_memo: $(call objects,preload/library/memo.c)
