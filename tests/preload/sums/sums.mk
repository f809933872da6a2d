# The application that makes random launches of stand-ins for ATen's sums and backward passes.

preload-tests: $(PRELOAD)/sums $(BUILD)/sim/twins/tests/preload/sums/aten.so

$(PRELOAD)/sums: tests/preload/sums/app.cu tests/preload/sums/aten.cu kernels/app.cuh \
		tests/preload/bfloat16.cuh
	@mkdir -p $(@D)
	$(call nvcc,$(NVCC_COMMON) -std=c++17 -arch=sm_90 -cudart shared)
