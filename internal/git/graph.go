package git

import (
	"context"
	"slices"
)

// Graph is the commit history of several heads, read by one process.
type Graph struct {
	commits   []Commit // parents before children
	indexByID map[ID]int
}

// ReadGraph reads the commits that are reachable from one of heads and from none of exclude.
func (r *Repo) ReadGraph(ctx context.Context, heads, exclude []ID) (*Graph, error) {
	return r.readGraphInFormat(ctx, heads, exclude, fullCommitFormat)
}

// ReadTopology reads the commits that are reachable from one of heads and not from exclude, without authors or messages.
func (r *Repo) ReadTopology(ctx context.Context, heads []ID, exclude ID) (*Graph, error) {
	return r.readGraphInFormat(ctx, heads, []ID{exclude}, idsOnlyFormat)
}

func (r *Repo) readGraphInFormat(ctx context.Context, heads, exclude []ID, format string) (*Graph, error) {
	commits, err := r.runRevList(ctx, Range{Head: heads[0], extraHeads: heads[1:], Exclude: exclude}, format)
	if err != nil {
		return nil, err
	}
	graph := &Graph{commits: commits, indexByID: make(map[ID]int, len(commits))}
	for i, commit := range commits {
		graph.indexByID[commit.ID] = i
	}
	for _, head := range heads {
		if i, ok := graph.indexByID[head]; ok {
			r.cacheTreeID(head, commits[i].Tree)
		}
	}
	return graph, nil
}

// ListCommits returns the commits that are reachable from head, in the order of `git rev-list --topo-order --reverse`.
func (g *Graph) ListCommits(head ID) []Commit {
	unlistedChildren := map[ID]int{}
	g.traverseFrom(head, func(parent ID) bool {
		unlistedChildren[parent]++
		return unlistedChildren[parent] == 1
	})
	commits := g.traverseFrom(head, func(parent ID) bool {
		unlistedChildren[parent]--
		return unlistedChildren[parent] == 0
	})
	slices.Reverse(commits)
	return commits
}

// traverseFrom lists commits depth-first from head, last parent first, through the parents for which shouldVisit is true.
func (g *Graph) traverseFrom(head ID, shouldVisit func(parent ID) bool) []Commit {
	var commits []Commit
	for stack := []ID{head}; len(stack) > 0; {
		i, inGraph := g.indexByID[stack[len(stack)-1]]
		stack = stack[:len(stack)-1]
		if !inGraph {
			continue
		}
		commits = append(commits, g.commits[i])
		for _, parent := range g.commits[i].Parents {
			if shouldVisit(parent) {
				stack = append(stack, parent)
			}
		}
	}
	return commits
}

// FilterHeadsContaining returns the heads from which at least one of commits is reachable.
func (g *Graph) FilterHeadsContaining(heads []ID, commits []Commit) []ID {
	isDescendant := map[ID]bool{}
	for _, commit := range commits {
		isDescendant[commit.ID] = true
	}
	for _, commit := range g.commits {
		if slices.ContainsFunc(commit.Parents, func(parent ID) bool { return isDescendant[parent] }) {
			isDescendant[commit.ID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(heads), func(head ID) bool { return !isDescendant[head] })
}

// ExtractCommits returns the commits that are reachable from head, parents first, and excludes them from later traversals.
func (g *Graph) ExtractCommits(head ID) []Commit {
	commits := g.ListCommits(head)
	for _, commit := range commits {
		delete(g.indexByID, commit.ID)
	}
	return commits
}

// ListBoundaryCommits returns the parents of commits that are not themselves in commits, which must list parents first.
func ListBoundaryCommits(commits []Commit) []ID {
	var boundary []ID
	visited := make(map[ID]bool, len(commits))
	for _, commit := range commits {
		visited[commit.ID] = true
		for _, parent := range commit.Parents {
			if !visited[parent] {
				visited[parent] = true
				boundary = append(boundary, parent)
			}
		}
	}
	return boundary
}

// ForkPoints contains the commits that several heads add to one tip, and their merge bases with it.
type ForkPoints struct {
	*Graph
	// MergeBases maps a head to its merge base if that is provably unique. Graph is
	// valid only for those heads; the caller must query git for the others.
	MergeBases map[ID]ID
}

// FindForkPoints compares heads with tip, using a few processes regardless of the number of heads.
func (r *Repo) FindForkPoints(ctx context.Context, tip ID, heads []ID) (ForkPoints, error) {
	headGraph, err := r.ReadGraph(ctx, heads, []ID{tip})
	if err != nil {
		return ForkPoints{}, err
	}
	// If commit dates are out of order, git can list a commit that tip contains. tipGraph detects that.
	tipGraph, err := r.readDescendants(ctx, tip, ListBoundaryCommits(headGraph.commits))
	if err != nil {
		return ForkPoints{}, err
	}
	isUnreliable := func(commit Commit) bool {
		_, inTip := tipGraph.indexByID[commit.ID]
		return inTip || len(commit.Parents) == 0
	}
	mergeBases := map[ID]ID{}
	for _, head := range heads {
		commits := headGraph.ListCommits(head)
		if len(commits) == 0 {
			if object, _ := r.Stat(string(head)); object.Type == "commit" { // for other objects, the caller's query reports the error
				mergeBases[head] = head
			}
		} else if !slices.ContainsFunc(commits, isUnreliable) {
			mergeBases[head] = tipGraph.findCommonDescendant(ListBoundaryCommits(commits))
		}
	}
	return ForkPoints{headGraph, mergeBases}, nil
}

// readDescendants reads enough of tip's history to include every descendant of ancestors.
func (r *Repo) readDescendants(ctx context.Context, tip ID, ancestors []ID) (*Graph, error) {
	const maxArguments = 400
	commonAncestor := tip
	for batch := range slices.Chunk(ancestors, maxArguments) {
		if commonAncestor == "" || slices.Equal(batch, []ID{tip}) {
			break
		}
		var err error
		commonAncestor, err = r.runMergeBase(ctx, append([]ID{commonAncestor}, batch...), "--octopus")
		if err != nil {
			return nil, err
		}
	}
	if commonAncestor == tip {
		return &Graph{}, nil
	}
	return r.ReadTopology(ctx, []ID{tip}, commonAncestor)
}

// findCommonDescendant returns the member of ids that descends from all the others in g, or "".
func (g *Graph) findCommonDescendant(ids []ID) ID {
	if len(ids) == 1 {
		return ids[0]
	}
	getIndex := func(id ID) int {
		if i, ok := g.indexByID[id]; ok {
			return i
		}
		return -1
	}
	candidate := slices.MaxFunc(ids, func(a, b ID) int { return getIndex(a) - getIndex(b) })
	reachable := map[ID]bool{candidate: true}
	for _, commit := range g.ListCommits(candidate) {
		for _, parent := range commit.Parents {
			reachable[parent] = true
		}
	}
	if slices.ContainsFunc(ids, func(id ID) bool { return !reachable[id] }) {
		return ""
	}
	return candidate
}
