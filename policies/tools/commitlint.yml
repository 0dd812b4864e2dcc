file_local:
  unless: '-scopes|commitlint-plugin|"commitlint":\s*\{[^}]*\./|"workspaces"|workspace:'
