# goreleaser release --snapshot --clean builds everything into dist/, and publishes nothing.
version: 2
project_name: monitord

before:
  hooks:
    - sh packaging/generate.sh

builds:
  - main: ./cmd/monitord
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64_v1, linux_arm64, darwin_amd64_v1, darwin_arm64, windows_amd64_v1]

archives:
  - format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - README.md
      - LICENSE
      - docs
      - examples
      - packaging/{alerts.yaml,grafana.json,kubernetes.yaml,monitord.service,monitord.yaml}
      - {src: packaging/generated/NOTICES, strip_parent: true}
      - {src: packaging/generated/monitord.*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    description: Anytime-valid tests, estimates and alarms on streams of observations
    maintainer: The monitord maintainers
    license: MIT
    section: net
    dependencies: [passwd]
    recommends: [ca-certificates]
    scripts:
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
    contents:
      - {src: packaging/monitord.yaml, dst: /etc/monitord/monitord.yaml, type: config|noreplace, file_info: {mode: 0644}}
      - {src: packaging/monitord.service, dst: /usr/lib/systemd/system/monitord.service, file_info: {mode: 0644}}
      - {src: packaging/generated/monitord.bash, dst: /usr/share/bash-completion/completions/monitord}
      - {src: packaging/generated/monitord.zsh, dst: /usr/share/zsh/vendor-completions/_monitord}
      - {src: packaging/generated/monitord.fish, dst: /usr/share/fish/vendor_completions.d/monitord.fish}
      - {src: packaging/alerts.yaml, dst: /usr/share/monitord/alerts.yaml}
      - {src: packaging/grafana.json, dst: /usr/share/monitord/grafana.json}
      - {src: LICENSE, dst: /usr/share/doc/monitord/copyright}
      - {src: packaging/generated/NOTICES, dst: /usr/share/doc/monitord/NOTICES}
      - {src: README.md, dst: /usr/share/doc/monitord/README.md}
      - {src: docs, dst: /usr/share/doc/monitord/docs, type: tree}
      - {src: examples, dst: /usr/share/doc/monitord/examples, type: tree}

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot.{{ .ShortCommit }}"

release:
  disable: true
