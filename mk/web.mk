# The report's page: Chart.js is built into it, and its JavaScript is checked by tools from npm.

CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
EXTRA_DATA += chart.js=$(CHART_JS)

WEB_SOURCES := web/page
WEB_TOOLS := mk/web/node_modules/.bin
PRETTIER = $(WEB_TOOLS)/prettier --config mk/web/prettier.json --log-level warn \
    '$(WEB_SOURCES)/**/*.{js,ts,css}' mk/web/eslint.config.js

.PHONY: lint-web format-web

lint: lint-web
format: format-web

lint-web: mk/web/node_modules/.package-lock.json
	$(PRETTIER) --check
	$(WEB_TOOLS)/eslint --config mk/web/eslint.config.js --max-warnings 0 $(WEB_SOURCES)
	$(WEB_TOOLS)/tsc --project mk/web

format-web: mk/web/node_modules/.package-lock.json
	@$(PRETTIER) --write

mk/web/node_modules/.package-lock.json: mk/web/package-lock.json | $(filter deps,$(MAKECMDGOALS))
	cd mk/web && npm ci --ignore-scripts --no-audit --no-fund
