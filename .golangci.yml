version: "2"
run:
  tests: true
  build-tags: [e2e, kustomize_disable_go_plugin_support]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
