import:
  needs_git_history: true
