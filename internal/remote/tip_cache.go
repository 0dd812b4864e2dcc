package remote

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// maxCachedTips limits the number of cache files, since deleting a branch does not remove its file.
const maxCachedTips = 200

// cachedTip is the tip of a remote branch as Sentinel last fetched it. Sentinel does not update remote-tracking refs,
// because --force-with-lease relies on them. Tip overrides the remote-tracking ref while that ref equals TrackingTip.
type cachedTip struct {
	TrackingTip git.ID `json:"Tracking"`
	Tip         git.ID
}

func (v *View) formatTrackingRef(branch string) string {
	return "refs/remotes/" + v.Name + "/" + branch
}

func (v *View) cachedTipPath(branch string) string {
	return filepath.Join(v.repo.StateDir(), "seen", url.QueryEscape(v.Name+"/"+branch))
}

// writeCachedTip stores tip as the tip of branch. It ignores errors, after which offline commands use an older tip.
func (v *View) writeCachedTip(branch string, tip git.ID) {
	if !slices.Contains(v.repo.Config.ListRemotes(), v.Name) {
		return
	}
	path := v.cachedTipPath(branch)
	trackingTip, err := v.repo.Lookup(v.formatTrackingRef(branch))
	if err != nil || trackingTip == tip {
		_ = os.Remove(path)
		return
	}
	data, err := json.Marshal(cachedTip{TrackingTip: trackingTip, Tip: tip})
	if err != nil {
		return
	}
	_ = cache.WriteFile(path, data)
	cache.PruneOldEntries(filepath.Dir(path), "", maxCachedTips)
}

// lookupOfflineTip returns the cached tip of branch if it is still valid, or else the value of the remote-tracking ref.
func (v *View) lookupOfflineTip(branch string) (git.ID, error) {
	trackingTip, err := v.repo.Lookup(v.formatTrackingRef(branch))
	if err != nil {
		return "", err
	}
	cached, ok := v.readCachedTip(branch)
	if !ok || cached.TrackingTip != trackingTip {
		return trackingTip, nil
	}
	if commit, _ := v.repo.Lookup(string(cached.Tip)); commit != cached.Tip { // no ref protects it from pruning
		return trackingTip, nil
	}
	return cached.Tip, nil
}

// readCachedTip reads the cache file of branch. ok is false if the file is missing or corrupt.
func (v *View) readCachedTip(branch string) (cached cachedTip, ok bool) {
	data, err := os.ReadFile(v.cachedTipPath(branch))
	if err != nil {
		return cachedTip{}, false
	}
	err = json.Unmarshal(data, &cached)
	return cached, err == nil
}
