import:
  programs: [gitleaks, betterleaks, detect-secrets-hook, trufflehog, ggshield, secretlint, talisman]
  replaced_by:
    check: secrets
