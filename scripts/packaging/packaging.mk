# Installing, and the tarball. Each installed file finds the others relative to itself, so only the
# prefix can be chosen, and an installation can be moved.

PREFIX ?= /usr/local

# In PREFIX=~/.local, dash and zsh leave the tilde as it is. So do quotes.
tilde_of = $(filter ~%,$(firstword $(subst /,/ ,$(1))))
home_of = $(if $(filter ~ ~/,$(1)),$(or $(HOME),$(error HOME is not set)),$(or $(wildcard $(1:/=)), \
	$(error $(1:/=) is nobody's home folder)))
with_home = $(if $(call tilde_of,$(1)),$(subst ^$(patsubst %/,%,$(call tilde_of,$(1))),$(call \
	home_of,$(call tilde_of,$(1))),^$(1)),$(1))
DESTINATION = $(call with_home,$(DESTDIR))$(call with_home,$(PREFIX))

VERSION := $(shell awk -F '"' '/define KTUNE_VERSION/ { print $$2 }' preload/common/options.h)
DIST := ktune-$(VERSION)-linux-$(shell uname -m)

# All but the sample applications, laid out as in kernels/ so that each #include still holds.
SHIPPED := $(patsubst kernels/%,%,$(filter-out %/app.cu %/app.cuh %/original.cu, \
	$(sort $(shell find kernels -name '*.cu' -o -name '*.cuh' -o -name '*.yaml'))))
MANUAL := README.md $(wildcard docs/*.md docs/*.svg docs/*.png)

# The licences of what is linked in, where the system has them.
NOTICES := $(wildcard $(patsubst %,/usr/share/doc/%/copyright, \
	libyaml-dev libjson-c-dev uthash-dev libxxhash-dev liblz4-dev libzstd-dev))

# Each is SOURCE:PLACE, with the place under the prefix.
INSTALLED_PROGRAMS := $(BUILD)/ktune:bin/ktune $(BUILD)/libktune.so:lib/libktune.so
INSTALLED_DATA := scripts/packaging/ktune.1:share/man/man1/ktune.1 \
	$(foreach file,$(SHIPPED),kernels/$(file):share/ktune/$(file)) \
	$(foreach file,$(MANUAL),$(file):share/doc/ktune/$(file)) \
	$(foreach file,$(NOTICES),$(file):share/doc/ktune/licences/$(notdir $(file:-dev/copyright=)))

install_files = for pair in $(2); do \
	install -D -m $(1) "$${pair%:*}" "$(3)/$${pair\#\#*:}" || exit; done
install_under = $(call install_files,755,$(INSTALLED_PROGRAMS),$(1)) && \
	$(call install_files,644,$(INSTALLED_DATA),$(1))

.PHONY: install uninstall dist
install: $(PRODUCTS)
	@$(call install_under,$(DESTINATION))
	@echo "Installed in $(DESTINATION)"

# Policies that the user has put beside the shipped ones stay.
uninstall:
	@for pair in $(INSTALLED_PROGRAMS) $(INSTALLED_DATA); do \
		rm -f "$(DESTINATION)/$${pair##*:}" || exit; done
	@for folder in "$(DESTINATION)/share/ktune" "$(DESTINATION)/share/doc/ktune"; do \
		test ! -d "$$folder" || find "$$folder" -type d -empty -delete || exit; done

dist: $(PRODUCTS)
	@rm -rf $(BUILD)/dist
	@$(call install_under,$(BUILD)/dist/$(DIST))
	@tar -C $(BUILD)/dist --sort=name --owner=0 --group=0 --numeric-owner \
		-czf $(BUILD)/$(DIST).tar.gz $(DIST)
	@rm -rf $(BUILD)/dist
	@echo $(BUILD)/$(DIST).tar.gz
