# The simulated driver, NVRTC and runtime; see docs/simulation.md.

SIM := $(BUILD)/sim
SIM_COMPILER := $(SIM)/compile-kernels \
	$(patsubst tests/sim/shim/%,$(SIM)/include/%,$(wildcard tests/sim/shim/*.h))
SIM_TWINS += $(patsubst %.cu,$(SIM)/twins/%.so,preload/tuner/worker/gpu_ops.cu tests/sim/pause.cu)
SIM_CUDA_MAJOR := $(shell awk '$$2 == "CUDA_VERSION" { print int($$3 / 1000) }' \
	$(CUDA_HOME)/include/cuda.h 2>/dev/null)
SIM_RUNTIME := $(SIM)/libcudart.so.$(SIM_CUDA_MAJOR)
SIM_NVRTC := $(SIM)/libnvrtc.so.$(SIM_CUDA_MAJOR)
SIM_OLD_NVRTC := $(SIM)/old_toolkit/libnvrtc.so
SIM_PRODUCTS := $(SIM)/libcuda.so.1 $(SIM_RUNTIME) $(SIM_NVRTC) $(SIM)/libnvrtc.so \
	$(SIM)/old/libcuda.so.1 $(SIM_OLD_NVRTC) $(SIM_COMPILER) $(SIM_TWINS)

.PHONY: sim
sim: $(SIM_PRODUCTS)

sim_objects = $(call objects,$(addprefix tests/sim/,$(1)))
# Never unloaded, since threads and handlers of theirs may be running.
SIM_LINK = $(LINK) -shared -Wl,-soname,$(@F),-Bsymbolic,-z,nodelete $(filter %.o,$^) -o $@ \
	$(SYSTEM_LIBRARIES)

# Dynamic thread-local storage is slow for kernels, and LeakSanitizer can crash on it.
$(BUILD)/objects/tests/sim/%.o: LANGUAGE += -ftls-model=initial-exec

SIM_DRIVER_OBJECTS := $(call sim_objects,driver/*.c elf_file.c beside.c)
$(SIM)/libcuda.so.1: $(SIM_DRIVER_OBJECTS)
	@mkdir -p $(@D)
	$(SIM_LINK)

# A driver that does not export what came after CUDA 12.2.
$(SIM)/old/libcuda.so.1: $(SIM_DRIVER_OBJECTS)
	@mkdir -p $(@D)
	awk -F '[(,] *' 'BEGIN { print "{ local:" } $$1 == "ENTRY" && $$4 > 12020 { print $$2 $$3 ";" } \
		$$1 == "STREAM_ENTRY" && $$5 > 12020 { print $$3 $$4 ";", $$3 $$4 $$2 ";" } \
		END { print "};" }' tests/sim/driver/entry_list.h > $(@D)/hidden.map
	ln -sfn ../twins $(@D)/twins
	$(SIM_LINK) -Wl,--version-script,$(@D)/hidden.map

$(SIM_RUNTIME): $(call sim_objects,runtime/*.c)
$(SIM_NVRTC): $(call sim_objects,nvrtc/*.c elf_file.c beside.c spawn.c)
$(SIM_OLD_NVRTC): $(filter-out %/nvrtc/release.o, \
	$(call sim_objects,nvrtc/*.c nvrtc/old/*.c elf_file.c beside.c spawn.c))
# As in the toolkit, the symbols of these have the soname as their version.
$(SIM_RUNTIME) $(SIM_NVRTC) $(SIM_OLD_NVRTC):
	@mkdir -p $(@D)
	$(SIM_LINK) -Wl,--default-symver

$(SIM)/libnvrtc.so: $(SIM_NVRTC)
	ln -sf $(<F) $@

# Another compiler may build otherwise, so its cache starts empty.
$(SIM)/compile-kernels: $(call sim_objects,compiler/*.c elf_file.c beside.c spawn.c) \
		$(call objects,policy/base/hash.c)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@ -lstdc++ $(SYSTEM_LIBRARIES)
	rm -rf $(@D)/compiled
	$(if $(REUSE),ln -sr $(REUSE)/sim/compiled,mkdir) $(@D)/compiled

$(SIM)/include/%.h: tests/sim/shim/%.h
	@mkdir -p $(@D)
	cp $< $@

# The dependencies lie among the objects', where the Makefile reads them. Their first word after
# the colon is the compiler's temporary input.
build_twin = $(SIM)/compile-kernels $< $@ -I. $(SIM_TWIN_FLAGS) -MMD -MP -MT $@ -MF $@.d && \
	sed 's|$@.table||' $@.d > $(BUILD)/objects/twins/$*.d && rm $@.d
$(BUILD)/sim/twins/%.so: %.cu $(if $(REUSE),,$(SIM_COMPILER))
	@mkdir -p $(@D) $(BUILD)/objects/twins/$(*D)
	$(call reuse_or,$(build_twin))

# One program checks the simulation and, where it finds the real driver, a GPU.
CONFORMANCE := $(BUILD)/tests/conformance
CONFORMANCE_OBJECTS := $(BUILD)/objects/tests/sim/conformance

$(CONFORMANCE): $(call sim_objects,conformance/*.c) $(CMOCKA) \
		$(SIM_PRODUCTS) $(SIM)/twins/tests/sim/conformance/kernels.so
	$(LINK) $(filter %.o,$^) -o $@ $(CMOCKA_LIBRARIES) $(SYSTEM_LIBRARIES)

$(CONFORMANCE_OBJECTS)/kernels.fatbin: tests/sim/conformance/kernels.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -fatbin)

$(CONFORMANCE_OBJECTS)/gpu.o: $(CONFORMANCE_OBJECTS)/kernels.fatbin
$(CONFORMANCE_OBJECTS)/gpu.o: LANGUAGE += -Wa,-I$(CONFORMANCE_OBJECTS)
