# Builds all that scripts/test.sh runs.

.PHONY: test-programs
test-programs: all families unit-tests preload-tests $(CONFORMANCE)
