// Package handler is the parent of one package for each use case. A handler resolves the
// change, collects results and records, has the gate evaluate them, and then acts.
// This package holds the model-based tests that span several handlers.
package handler
