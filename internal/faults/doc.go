// Package faults contains only tests. They run the built binary under fault injection: SIGKILL,
// a full disk, corrupt files, a remote that disconnects, and concurrent worktrees.
//
// PROPERTY_SEED sets the random seed and PROPERTY_CASES the number of rounds. FAULTS_DISK names a
// small dedicated file system, which TestFullDisk then fills instead of using a file size limit.
package faults
