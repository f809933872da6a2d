# Builds all that scripts/test.sh runs, and the benchmark, so that it keeps building.

.PHONY: test-programs
test-programs: all families unit-tests preload-tests bench-programs $(CONFORMANCE)
