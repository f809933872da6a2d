# The program that tests/ptx/run.sh drives.

PTX_TOOL := $(BUILD)/tests/ptx-tool
PTX_OBJECTS := $(call objects,preload/ptx/*.c preload/ptx/*/*.c)

test-programs: $(PTX_TOOL)

$(PTX_TOOL): $(call objects,tests/ptx/ptx_tool.c) $(PTX_OBJECTS) $(call objects,policy/base/*.c policy/recompiled.c)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@ $(SYSTEM_LIBRARIES)
