package main

import "github.com/sentinel-gate/sentinel/hooks"

type uninstallHookCmd struct{}

func (uninstallHookCmd) Help() string {
	return "Other tools' hooks are restored. Review records and the audit log are retained.\n\nExample:\n\n  sentinel uninstall-hook"
}

func (uninstallHookCmd) Run(a *app) error {
	repo, err := a.getRepo()
	if err != nil {
		return err
	}
	wasInstalled, err := hooks.Uninstall(a.ctx, repo)
	if err != nil {
		return err
	}
	if wasInstalled {
		a.printLine("Removed Sentinel's hooks.")
	} else {
		a.printLine("Sentinel's hooks were not installed.")
	}
	return nil
}
