# Tests that run real processes under LD_PRELOAD, on the simulated driver or with --gpu on a GPU.

PRELOAD := $(BUILD)/tests/preload
PRELOAD_TESTS := $(BUILD)/tests/preload-test
PRELOAD_KERNELS := tests/preload/kernels
PRELOAD_MODULES := application increment prebuilt naive plain tables
PRELOAD_IMAGES := $(addprefix $(PRELOAD)/images/,$(PRELOAD_MODULES:=.fatbin) prebuilt.ptx \
	prebuilt.cubin naive.cubin plain.cubin)
PRELOAD_TWINS := $(patsubst %,$(BUILD)/sim/twins/$(PRELOAD_KERNELS)/%.so,$(PRELOAD_MODULES) own_constant)
PRELOAD_HOSTS := $(addprefix $(PRELOAD)/,app unlinked-app bound-app naive replays lookups wrapper.so \
    compile profiler.so)

preload_objects = $(call objects,$(addprefix tests/preload/,$(1)))
PRELOAD_APP_OBJECTS := $(filter-out %linked.o,$(call preload_objects,app/*.c))

.PHONY: preload-tests
preload-tests: $(PRODUCTS) sim families \
	$(PRELOAD_TESTS) $(PRELOAD_HOSTS) $(PRELOAD_IMAGES) $(PRELOAD_TWINS)

# A build inside another one does not lie beside kernels/, so it gets the policies as if installed.
ifneq ($(REUSE),)
preload-tests: | $(REUSE)/share/ktune
$(REUSE)/share/ktune:
	@mkdir -p $(@D)
	ln -sfnr kernels $@
endif

$(PRELOAD_TESTS): $(call preload_objects,*.c harness/*.c) $(call objects,policy/base/text.c) \
		$(CMOCKA)
	$(LINK) $(filter %.o,$^) -o $@ $(CMOCKA_LIBRARIES) $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

# The simulated driver gives `app` only the library's name. Which one it gets is decided at run time.
$(PRELOAD)/app: $(PRELOAD_APP_OBJECTS) $(call preload_objects,app/linked.c) $(BUILD)/sim/libcuda.so.1
$(PRELOAD)/unlinked-app: $(PRELOAD_APP_OBJECTS) $(call preload_objects,app/unlinked.c)
# It names both libraries in full, since the loader ignores its variables in a setuid process.
$(PRELOAD)/bound-app: $(PRELOAD_APP_OBJECTS) $(call preload_objects,app/linked.c) \
		| $(BUILD)/libktune.so $(BUILD)/sim/libcuda.so.1
$(PRELOAD)/bound-app: private SYSTEM_LIBRARIES += $(abspath $|) -Wl,-rpath,$(abspath $(BUILD)/sim)
$(PRELOAD)/naive: $(call preload_objects,hosts/naive.c) $(BUILD)/sim/libcuda.so.1
$(PRELOAD)/compile: $(call preload_objects,hosts/compile.c) $(call objects,policy/base/file.c \
	policy/base/text.c)
$(call preload_objects,hosts/compile.c): LANGUAGE += -DTOOLKIT='"$(CUDA_HOME)"' \
	-DARCHITECTURE='"$(lastword $(CUDA_ARCHITECTURES))"'
$(PRELOAD)/replays: $(call preload_objects,hosts/replays.c) $(BUILD)/sim/libcuda.so.1
$(PRELOAD)/lookups: $(call preload_objects,hosts/lookups.c)
$(PRELOAD)/wrapper.so: $(call preload_objects,hosts/wrapper.c)
$(PRELOAD)/profiler.so: $(call preload_objects,hosts/profiler.c)
$(PRELOAD_HOSTS):
	@mkdir -p $(@D)
	$(LINK) $(if $(filter %.so,$@),-shared) $^ -o $@ $(SYSTEM_LIBRARIES) -lrt

$(PRELOAD_IMAGES): $(PRELOAD_KERNELS)/common.cuh
$(PRELOAD)/images/application.fatbin: $(addprefix $(PRELOAD_KERNELS)/,columns.cu flawed.cu increment.cu)

$(PRELOAD)/images/%.fatbin: $(PRELOAD_KERNELS)/%.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) -fatbin)

$(PRELOAD)/images/%.ptx: $(PRELOAD_KERNELS)/%.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_COMMON) -arch=compute_$(firstword $(CUDA_ARCHITECTURES)) -ptx)

# A cubin runs on one generation only, so name the GPU under test last.
$(PRELOAD)/images/%.cubin: $(PRELOAD_KERNELS)/%.cu
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_COMMON) -arch=sm_$(lastword $(CUDA_ARCHITECTURES)) -cubin)

# The simulation needs the shared runtime.
define link_application
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_FLAGS) $(if $(filter %-sim,$@),-cudart shared))
endef

include tests/preload/layer_norm/layer_norm.mk
include tests/preload/sums/sums.mk
include tests/preload/channels/channels.mk
include tests/preload/foreach/foreach.mk
