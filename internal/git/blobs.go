package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// ReadBlobPrefix returns the first maxBytes bytes of blob without buffering the rest.
func (r *Repo) ReadBlobPrefix(ctx context.Context, blob ID, maxBytes int) ([]byte, error) {
	var prefix []byte
	errLimitReached := errors.New("limit reached")
	err := r.streamCommand(ctx, commandSpec{args: []string{"cat-file", "blob", string(blob)}}, func(output *bufio.Reader) error {
		var err error
		prefix, err = io.ReadAll(io.LimitReader(output, int64(maxBytes)))
		if err == nil && len(prefix) == maxBytes {
			return errLimitReached
		}
		return err
	})
	if err != nil && !errors.Is(err, errLimitReached) {
		return nil, err
	}
	return prefix, nil
}

// StreamBlobs calls yield with the content of each of blobs, in order, or with nil for one larger than maxBytes.
// content remains valid until the next call of yield returns, so consecutive blobs can be compared.
func (r *Repo) StreamBlobs(ctx context.Context, blobs []ID, maxBytes int, yield func(content []byte)) error {
	if len(blobs) == 0 {
		return nil
	}
	spec := commandSpec{
		config: []string{"core.deltaBaseCacheLimit=32m"}, // per process; a smaller cache is slow on long delta chains
		args:   []string{"cat-file", "--batch=%(objectsize)", "--buffer"},
		stdin:  newLineReader(blobs),
	}
	return r.streamCommand(ctx, spec, func(output *bufio.Reader) error {
		var current, previous []byte
		for _, blob := range blobs {
			header, err := output.ReadString('\n')
			if err != nil {
				return io.ErrUnexpectedEOF
			}
			size, err := strconv.Atoi(strings.TrimSpace(header))
			if err != nil {
				return fmt.Errorf("%s: %w", blob, ErrNotFound)
			}
			var content []byte
			if size > maxBytes {
				_, err = output.Discard(size + 1)
			} else {
				current, previous = slices.Grow(previous[:0], size+1)[:size+1], current
				_, err = io.ReadFull(output, current)
				content = current[:size]
			}
			if err != nil {
				return io.ErrUnexpectedEOF
			}
			yield(content)
		}
		return nil
	})
}

// ReadBlobSizes returns the size of each of blobs, in order, without reading their content.
func (r *Repo) ReadBlobSizes(ctx context.Context, blobs []ID) ([]int64, error) {
	const minBatchSize = 64 // for fewer blobs, individual look-ups are faster than starting a process
	sizes := make([]int64, len(blobs))
	if len(blobs) < minBatchSize {
		for i, blob := range blobs {
			object, err := r.Stat(string(blob))
			if err != nil {
				return nil, err
			}
			sizes[i] = object.Size
		}
		return sizes, nil
	}
	spec := commandSpec{args: []string{"cat-file", "--batch-check=%(objectsize)", "--buffer"}, stdin: newLineReader(blobs)}
	output, err := r.runCommand(ctx, spec)
	if err != nil {
		return nil, err
	}
	for i, blob := range blobs {
		var line string
		line, output, _ = strings.Cut(output, "\n")
		sizes[i], err = strconv.ParseInt(line, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", blob, ErrNotFound)
		}
	}
	return sizes, nil
}
