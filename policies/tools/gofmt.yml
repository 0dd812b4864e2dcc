file_local: {}
import:
  write_options: [-w, -i]
  pre_commit_hooks:
    - {ids: [go-fmt], entry: gofmt -w, types: [go]}
