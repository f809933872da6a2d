# Real images for the unit tests, which also seed the fuzzer.

IMAGES := $(BUILD)/tests/images
gencode = -gencode arch=compute_$(1),code=$(2)

# Before 12.8 there is no choice, and all compression is LZ4.
compression = $(if $(shell $(NVCC) --help | grep -e --compress-mode),-compress-mode=$(1))
COMPRESS_ALL := -Xfatbin -compress-all

IMAGE_FLAGS_lz4.fatbin = -arch=sm_90 $(call compression,speed) $(COMPRESS_ALL)
IMAGE_FLAGS_zstd.fatbin = -arch=sm_90 $(call compression,size)
IMAGE_FLAGS_plain.fatbin = -arch=sm_80 --no-compress
IMAGE_FLAGS_options.fatbin = -arch=sm_90 -Xptxas --fmad=false -maxrregcount=40
IMAGE_FLAGS_caching.fatbin = -arch=sm_90 -Xptxas -dlcm=cg -Xptxas --def-store-cache=wt
IMAGE_FLAGS_specific.fatbin = -arch=sm_90a
IMAGE_FLAGS_no_ptx.fatbin = $(call gencode,80,sm_90)
IMAGE_FLAGS_other_target.fatbin = $(call gencode,90,sm_90) $(call gencode,80,compute_80)
IMAGE_FLAGS_older_source.fatbin = $(call gencode,80,sm_90) $(call gencode,80,compute_80) \
	$(call gencode,90,compute_90)
IMAGE_FLAGS_line_info.fatbin = $(call gencode,90,sm_90) -lineinfo $(COMPRESS_ALL)
IMAGE_FLAGS_line_info.cubin = -arch=sm_90 -lineinfo -Xptxas --fmad=false
IMAGE_FLAGS_no_ptx.cubin = -arch=sm_90
IMAGE_FLAGS_text.ptx = -arch=sm_90
IMAGE_NAMES := $(patsubst IMAGE_FLAGS_%,%,$(filter IMAGE_FLAGS_%,$(.VARIABLES)))

$(IMAGE_NAMES:%=$(IMAGES)/%): $(IMAGES)/%: tests/fatbin/scale.cu
	@mkdir -p $(@D)
	$(NVCC) $(IMAGE_FLAGS_$*) -$(subst .,,$(suffix $*)) $< -o $@

VARIABLE_IMAGES := $(addprefix $(IMAGES)/variables,.cubin .ptx _rdc.ptx _compressed.fatbin)
$(IMAGES)/variables_rdc.ptx: VARIABLE_FLAGS := -rdc=true
$(IMAGES)/variables_compressed.fatbin: VARIABLE_FLAGS := $(COMPRESS_ALL)

$(VARIABLE_IMAGES): tests/fatbin/variables.cu
	@mkdir -p $(@D)
	$(call nvcc,-arch=sm_90 $(VARIABLE_FLAGS) -$(subst .,,$(suffix $@)))

$(BUILD)/tests/unit/test_variables: $(VARIABLE_IMAGES)

# The test is linked with these, and so sees the wrappers that a real program registers.
LINK_FLAGS_rdc := -arch=sm_80
# Without libnvvm the linker compiles the objects' PTX, and keeps the same list of them.
LINK_FLAGS_lto := -arch=sm_90 $(if $(wildcard $(CUDA_HOME)/nvvm/lib64),-dlto)
COMPILE_FLAGS_rdc := $(foreach cc,80 86,$(call gencode,$(cc),sm_$(cc)) \
	$(call gencode,$(cc),compute_$(cc)))
COMPILE_FLAGS_lto := -arch=sm_90 -dlto
LINKED_OBJECTS := $(foreach mode,rdc lto,$(addprefix $(IMAGES)/$(mode)/,callee.o caller.o link.o))
compile_for_link = mkdir -p $(@D) && \
	$(NVCC) $(COMPILE_FLAGS_$*) -DKERNEL=$*_kernel -DFUNCTION=$*_function -dc $< -o $@

$(IMAGES)/%/caller.o: tests/fatbin/caller.cu
	$(compile_for_link)
$(IMAGES)/%/callee.o: tests/fatbin/callee.cu
	$(compile_for_link)
$(IMAGES)/%/link.o: $(IMAGES)/%/callee.o $(IMAGES)/%/caller.o
	$(NVCC) $(LINK_FLAGS_$*) -dlink $^ -o $@

$(BUILD)/tests/unit/test_find_ptx: $(LINKED_OBJECTS) $(IMAGE_NAMES:%=$(IMAGES)/%) \
	$(call objects,preload/library/objects/image.c)
$(BUILD)/tests/unit/test_find_ptx: private SYSTEM_LIBRARIES += \
	-Wl,--wrap=__cudaRegisterFatBinary -L$(CUDA_HOME)/lib64 -lcudart_static -lrt -lstdc++

$(BUILD)/tests/unit/test_recompiler: $(IMAGE_NAMES:%=$(IMAGES)/%)

$(BUILD)/fuzz_fatbin: $(FATBIN_OBJECTS)
fuzz-programs: $(IMAGE_NAMES:%=$(BUILD)/seeds/fatbin/%)

$(BUILD)/seeds/fatbin/%: $(IMAGES)/%
	install -D -m 644 $< $@
