# libktune.so and the ktune program.

# Each product and each test takes from these archives only what it calls.
SHARED := $(BUILD)/objects/libshared.a
PROGRAM := $(BUILD)/objects/libprogram.a
PRODUCTS := $(BUILD)/libktune.so $(BUILD)/ktune

EXPORTS := preload/library/hooks/exports.map
GPU_OPS := $(BUILD)/objects/preload/tuner/worker/gpu_ops

all: $(PRODUCTS)

$(SHARED): $(call objects,policy/*.c policy/*/*.c \
	$(patsubst %,preload/%/*.c,common cuda capture cache))
$(PROGRAM): $(filter-out %/main.o,$(call objects,$(foreach part,tuner cli ptx, \
	preload/$(part)/*.c preload/$(part)/*/*.c)))
$(SHARED) $(PROGRAM):
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/libktune.so: $(call objects,preload/library/*/*.c) $(SHARED) $(EXPORTS)
	$(LINK) -shared -Wl,--version-script,$(EXPORTS),--exclude-libs,ALL \
		-Wl,-Bsymbolic,-z,nodelete,--as-needed $(filter %.o %.a,$^) -o $@ \
		$(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

# The sanitizers look up symbols before their own code can run.
$(BUILD)/objects/preload/library/hooks/dlsym.o: SANITIZERS :=

$(BUILD)/ktune: $(call objects,preload/cli/main.c) $(PROGRAM) $(SHARED)
	$(LINK) $^ -o $@ $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

$(GPU_OPS).fatbin: $(addprefix preload/tuner/worker/,gpu_ops.cu gpu_ops_types.h)
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_COMMON) -arch=all-major -fatbin)

# For the drivers and GPUs that this toolkit no longer serves. The kernels use nothing that PTX 6.0
# and compute capability 5.0 lack, which the assembler checks.
lower_ptx = $(NVCC) $(NVCC_COMMON) -arch=compute_75 -ptx $< -o $@ && \
	sed -i -e 's/^\.version .*/.version 6.0/' -e 's/^\.target .*/.target sm_50/' $@ && \
	$(NVCC) -arch=sm_75 -cubin $@ -o $@.cubin
$(GPU_OPS).ptx: $(addprefix preload/tuner/worker/,gpu_ops.cu gpu_ops_types.h)
	@mkdir -p $(@D)
	$(call reuse_or,$(lower_ptx))

$(GPU_OPS).o: $(GPU_OPS).fatbin $(GPU_OPS).ptx
$(GPU_OPS).o: LANGUAGE += -Wa,-I$(dir $(GPU_OPS))

COMPILER_SOURCES := $(sort $(wildcard preload/ptx/*.[ch] preload/ptx/*/*.[ch] policy/recompiled.[ch]))
LANGUAGE += -DCOMPILER_CHECKSUM=$(firstword $(shell cat $(COMPILER_SOURCES) | cksum))
$(BUILD)/objects/preload/cache/build_inputs.o: $(COMPILER_SOURCES)
