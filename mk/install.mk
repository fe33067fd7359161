# make install [PREFIX=/usr/local] [DESTDIR=], make uninstall, make deb.
# The program holds all its data, so the rest is documentation.

PREFIX ?= /usr/local
DEB_FOLDER ?= $(BUILD)
MANUAL_FILES := $(wildcard README.md LICENSE measurements/README.md) \
    $(call files_under,docs examples)
MAN_PAGE := share/man/man1/podsim.1
COMPLETION := share/bash-completion/completions/podsim

.PHONY: install uninstall deb

define install_under
	install -D -m 755 $(BUILD)/podsim '$(1)/bin/podsim'
	install -D -m 644 /dev/null '$(1)/$(MAN_PAGE)'
	$(BUILD)/podsim --man-page >'$(1)/$(MAN_PAGE)'
	install -D -m 644 /dev/null '$(1)/$(COMPLETION)'
	$(BUILD)/podsim --bash-completion >'$(1)/$(COMPLETION)'
	@for file in $(MANUAL_FILES); do \
	    install -D -m $$([ -x $$file ] && echo 755 || echo 644) $$file \
	        '$(1)/share/doc/podsim/'$$file || exit; done
endef

install: $(BUILD)/podsim
	$(call install_under,$(DESTDIR)$(PREFIX))

uninstall:
	rm -f $(foreach file,bin/podsim $(MAN_PAGE) $(COMPLETION),'$(DESTDIR)$(PREFIX)/$(file)')
	rm -rf '$(DESTDIR)$(PREFIX)/share/doc/podsim'

deb: $(BUILD)/podsim
	rm -rf '$(DEB_FOLDER)/deb'
	$(call install_under,$(DEB_FOLDER)/deb/debian/podsim/usr)
	mk/deb.sh '$(DEB_FOLDER)/deb'
