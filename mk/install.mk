# make install [PREFIX=/usr/local] [DESTDIR=] [PYTHON_FOLDER=], make uninstall, make deb.
# The program and the library hold all their data.

PREFIX ?= /usr/local
# Not every shell expands the ~ of PREFIX=~/.local, and the pkg-config file needs a whole path.
override PREFIX := $(if $(PREFIX),$(shell realpath -ms '$(patsubst ~/%,$(HOME)/%,$(PREFIX))'))
LDCONFIG ?= ldconfig
DEB_FOLDER ?= $(BUILD)
MANUAL_FILES := $(wildcard README.md CHANGELOG.md LICENSE measurements/README.md) \
    $(call files_under,docs examples)
MAN_PAGE := share/man/man1/podsim.1
COMPLETION := share/bash-completion/completions/podsim
PKG_CONFIG_FILE := lib/pkgconfig/podsim.pc
INSTALLED_FILES = bin/podsim $(MAN_PAGE) $(COMPLETION) include/podsim.h lib/$(SONAME) \
    lib/libpodsim.so $(PKG_CONFIG_FILE)
# A prefix with a Python of its own, such as a conda environment, gets the module for that one.
has_python = $(and $(filter file,$(origin PYTHON)),$(shell command -v '$(PREFIX)/bin/python3'))
MODULE_PYTHON = $(if $(has_python),'$(PREFIX)/bin/python3',$(PYTHON))
# Within PREFIX. A host without Python gets Debian's.
PYTHON_FOLDER ?= $(call once,PYTHON_FOLDER,$(or \
    $(shell $(MODULE_PYTHON) mk/python_folder.py '$(PREFIX)'),lib/python3/dist-packages))

.PHONY: install uninstall deb
$(if $(V),,.SILENT: install deb)

space := $() $()

define install_under
	install -D -m 755 $(BUILD)/podsim '$(1)/bin/podsim'
	install -D -m 644 /dev/null '$(1)/$(MAN_PAGE)'
	$(BUILD)/podsim --man-page >'$(1)/$(MAN_PAGE)'
	install -D -m 644 /dev/null '$(1)/$(COMPLETION)'
	$(BUILD)/podsim --bash-completion >'$(1)/$(COMPLETION)'
	install -D -m 644 include/podsim.h '$(1)/include/podsim.h'
	install -D -m 644 $(BUILD)/$(SONAME) '$(1)/lib/$(SONAME)'
	ln -sf $(SONAME) '$(1)/lib/libpodsim.so'
	install -D -m 644 /dev/null '$(1)/$(PKG_CONFIG_FILE)'
	sed -e 's|@PREFIX@|$(subst $(space),\\$(space),$(PREFIX))|' \
	    -e "s|@VERSION@|$$($(BUILD)/podsim --version | cut -d' ' -f2)|" \
	    mk/podsim.pc.in >'$(1)/$(PKG_CONFIG_FILE)'
	install -D -m 644 -t '$(1)/$(PYTHON_FOLDER)/podsim' $(MODULE_FILES)
	ln -sfr '$(1)/lib/$(SONAME)' '$(1)/$(PYTHON_FOLDER)/podsim/libpodsim.so'
	for file in $(MANUAL_FILES); do \
	    install -D -m $$([ -x $$file ] && echo 755 || echo 644) $$file \
	        '$(1)/share/doc/podsim/'$$file || exit; done
endef

install: all
	$(call step,INSTALL,'$(DESTDIR)$(PREFIX)') $(call install_under,$(DESTDIR)$(PREFIX))
	-[ -n '$(DESTDIR)' ] || [ "$$(id -u)" != 0 ] || $(LDCONFIG)

uninstall:
	rm -f $(foreach file,$(INSTALLED_FILES),'$(DESTDIR)$(PREFIX)/$(file)')
	rm -rf '$(DESTDIR)$(PREFIX)/share/doc/podsim' '$(DESTDIR)$(PREFIX)/$(PYTHON_FOLDER)/podsim'

deb: override PREFIX = /usr
deb: override PYTHON_FOLDER = lib/python3/dist-packages
deb: all
	rm -rf '$(DEB_FOLDER)/deb'
	$(call step,DEB,'$(DEB_FOLDER)') $(call install_under,$(DEB_FOLDER)/deb/debian/podsim/usr)
	mk/deb.sh '$(DEB_FOLDER)/deb'
