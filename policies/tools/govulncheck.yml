import:
  replaced_by: {check: vulnerabilities}
