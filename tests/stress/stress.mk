# make stress          many ranks, failing calls, kills, threads and long runs, on the simulation
# make stress-threads  its racing threads and traces and the preload tests, under ThreadSanitizer

STRESS := $(BUILD)/tests/stress
STRESS_TESTS := $(BUILD)/tests/stress-test
STRESS_DRIVER := $(STRESS)/libcuda.so.1
STRESS_IMAGES := $(addprefix $(STRESS)/,original.cubin variants.cubin brisk/original.cubin \
	brisk/variants.cubin)
STRESS_WRAPPED := sim_settings_failure sim_launch sim_launch_configured

THREADS_BUILD = $(BUILD)/threads
# The families' applications are slow, add no threads, and are not built for TSan. The released
# capture has addresses that TSan keeps for itself.
THREADS_TESTS ?= '!(families/*|launcher/*matrix product|compatibility/*capture is tuned*)'

stress_objects = $(call objects,$(addprefix tests/stress/,$(1)))

.PHONY: stress stress-threads stress-programs
stress:
	@scripts/setup.sh '$(NVCC)' --stress
	@$(MAKE) -s $(PARALLEL) stress-programs $(STRESS)/stress-rank
	$(STRESS_TESTS)

stress-threads: setup
	@$(MAKE) -s $(PARALLEL) preload-tests
	@$(MAKE) -s $(PARALLEL) BUILD=$(THREADS_BUILD) REUSE=$(BUILD) SANITIZE=thread \
		stress-programs preload-tests
	$(THREADS_BUILD)/tests/stress-test
	$(THREADS_BUILD)/tests/preload-test --trace=on $(THREADS_TESTS)

stress-programs: $(PRODUCTS) sim $(STRESS_TESTS) $(STRESS)/stress-app $(STRESS_IMAGES)

$(STRESS_TESTS): $(call stress_objects,*.c) $(call objects,policy/base/text.c) $(CMOCKA) \
		$(call preload_objects,$(addprefix harness/,child.c parallel.c story.c world.c))
	$(LINK) $(filter %.o,$^) -o $@ $(CMOCKA_LIBRARIES) $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)

# It looks for twins beside itself.
$(STRESS_DRIVER): $(call sim_objects,driver/*.c elf_file.c beside.c) $(call stress_objects,probe/*.c)
	@mkdir -p $(@D)
	ln -sfn ../../sim/twins $(@D)/twins
	$(SIM_LINK) $(STRESS_WRAPPED:%=-Wl,--wrap=%)

$(STRESS)/stress-app: $(filter-out %/rank.o,$(call stress_objects,app/*.c)) $(STRESS_DRIVER)
	$(LINK) $^ -o $@ $(SYSTEM_LIBRARIES)

$(STRESS)/stress-rank: $(call stress_objects,app/rank.c app/lane.c) $(STRESS_DRIVER)
	$(LINK) $^ -o $@ -lmpi

# Host builds, which load without a search for a twin.
$(STRESS_IMAGES): tests/stress/kernels.cu $(SIM_COMPILER)
	@mkdir -p $(@D)
	$(SIM)/compile-kernels $< $@ $(if $(filter variants.%,$(@F)),-DVARIANT) \
		$(if $(filter %/brisk,$(@D)),-DBRISK)
