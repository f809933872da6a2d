# The program that tests/ptx/run.sh drives, and what the fuzzer of the PTX compiler needs.

PTX_TOOL := $(BUILD)/tests/ptx-tool
PTX_OBJECTS := $(call objects,preload/ptx/*.c preload/ptx/*/*.c)

test-programs: $(PTX_TOOL)

$(PTX_TOOL): $(call objects,tests/ptx/ptx_tool.c) $(PTX_OBJECTS) $(call objects,policy/base/*.c policy/recompiled.c)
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
