# The programs that test the PTX compiler, and what its fuzzer needs.

PTX_OBJECTS := $(call objects,preload/ptx/*.c preload/ptx/*/*.c)
PTX_TESTS := $(BUILD)/tests/ptx-tool $(BUILD)/tests/ptx-value-test

test-programs: $(PTX_TESTS)

$(BUILD)/tests/ptx-tool: $(call objects,tests/ptx/ptx_tool.c)
$(BUILD)/tests/ptx-value-test: $(call objects,tests/ptx/value_test.c)
$(PTX_TESTS): $(PTX_OBJECTS) $(call objects,policy/base/*.c policy/recompiled.c)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@ $(SYSTEM_LIBRARIES)

# The fuzzer starts from the tests' kernels, each in a file with all that comes before the first.
fuzz-programs: $(BUILD)/seeds/ptx
$(BUILD)/fuzz_ptx: $(PTX_OBJECTS)

$(BUILD)/seeds/ptx: $(wildcard tests/ptx/*.ptx)
	@mkdir -p $@
	awk 'FNR == 1 { seed = head = "" } /^\.entry/ { seed = "$@/" ++count; printf "%s", head > seed } \
		seed { print > seed } !seed { head = head $$0 "\n" }' $^
	@touch $@
