# Installing, and the two packages.

.PHONY: deb dist install uninstall

install: all
install uninstall:
	@pipelines/packaging/files.sh $@ "$(DESTDIR)" "$(PREFIX)" "$(BUILD)/bin"

# The same tree always gives the same bytes.
dist:
	@git rev-parse --verify --quiet HEAD >/dev/null || { echo "make dist needs a git checkout" >&2; exit 3; }
	@mkdir -p $(BUILD)
	git ls-files -z | tar --create --null --files-from - --transform 's|^|pgs-$(VERSION)/|' \
		--owner 0 --group 0 --numeric-owner --mode go=u-w --mtime @$$(git log -1 --format=%ct) \
		--use-compress-program 'gzip --no-name' --file $(BUILD)/pgs-$(VERSION).tar.gz

deb:
	@pipelines/lib/packages.sh build sinks deb
	@$(MAKE) $(BUILD_NOW) BUILD=$(BUILD)/hardened CFLAGS="$$($(DEB_FLAGS) CFLAGS)" \
		CPPFLAGS="$$($(DEB_FLAGS) CPPFLAGS)" LDFLAGS="$$($(DEB_FLAGS) LDFLAGS)" all
	@pipelines/packaging/deb.sh "$(BUILD)/hardened/bin" "$(VERSION)" "$(BUILD)"

DEB_FLAGS := DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --get
