package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// CreateTempDir creates a private temporary directory that Close removes.
func (r *Repo) CreateTempDir() (string, error) {
	tempRoot, err := r.ensureTempRoot(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(tempRoot, "")
}

// ensureTempRoot returns the temporary directory of r below parent, creating it on the first call.
func (r *Repo) ensureTempRoot(parent string) (string, error) {
	r.tempMutex.Lock()
	defer r.tempMutex.Unlock()
	if r.tempRoots[parent] == nil {
		tempRoot, err := cache.NewTempDir(parent)
		if err != nil {
			return "", err
		}
		r.tempRoots[parent] = tempRoot
	}
	return r.tempRoots[parent].Dir, nil
}

// CreateTemporaryRepo creates an empty repository with the object format of url and the user's identity.
// The caller must close it before closing r, which deletes it.
func (r *Repo) CreateTemporaryRepo(ctx context.Context, url string) (*Repo, error) {
	dir, err := r.CreateTempDir()
	if err != nil {
		return nil, err
	}
	refs, _, err := r.Remote(url).ListRefs(ctx)
	if err != nil {
		return nil, err
	}
	objectFormat := "sha1"
	for _, id := range refs {
		if len(id) == 64 {
			objectFormat = "sha256"
		}
	}
	initRunner := runner{dir: dir, env: normalizeEnv(proc.Environ())}
	if _, err := initRunner.runGit(ctx, "init", "--quiet", "--template=", "--object-format="+objectFormat); err != nil {
		return nil, err
	}
	user := r.ResolveUser(ctx)
	configFile, err := os.OpenFile(filepath.Join(dir, ".git", "config"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	_, writeErr := fmt.Fprintf(configFile, "[user]\nname = %q\nemail = %q\n", cmp.Or(user.Name, "Sentinel"), user.Email)
	if err := errors.Join(writeErr, configFile.Close()); err != nil {
		return nil, err
	}
	return OpenIsolated(ctx, dir)
}
