# The preload examples that use a released version's files; see README.md.

$(PRELOAD_TESTS): $(call objects,tests/compatibility/examples.c)
preload-tests: $(PRELOAD)/compare-traces

$(PRELOAD)/compare-traces: $(call objects,tests/compatibility/compare_traces.c)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@ $(STATIC_LIBRARIES) $(SYSTEM_LIBRARIES)
