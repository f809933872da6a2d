# The graphs that scripts/bench_graphs.py times. The second build has no PTX, and so no winners.

GRAPHS := $(BUILD)/tests/graphs

bench-programs: $(GRAPHS)/graphs $(GRAPHS)/graphs-without-ptx

$(GRAPHS)/graphs: GRAPHS_FLAGS = $(NVCC_FLAGS)
$(GRAPHS)/graphs-without-ptx: GRAPHS_FLAGS = $(NVCC_COMMON) \
	$(foreach cc,$(CUDA_ARCHITECTURES),-gencode arch=compute_$(cc),code=sm_$(cc))
$(GRAPHS)/graphs $(GRAPHS)/graphs-without-ptx: scripts/graphs/graphs.cu scripts/loop/advance.cu \
		scripts/chain/relax.cu kernels/app.cuh
	@mkdir -p $(@D)
	$(call nvcc,$(GRAPHS_FLAGS))
