package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

var githubValidationError = apiError{http.StatusUnprocessableEntity, "Validation Failed"}

func renderGitHubUser(login string) jsonObject {
	userType := selectValue(login == botLogin, "Bot", "User")
	return jsonObject{"login": login, "id": findUserID(login), "type": userType, "__typename": userType}
}

func (f *fakeForge) renderGitHubPull(pull *pullRequest) jsonObject {
	object := jsonObject{
		"number": pull.number, "html_url": fmt.Sprint("https://github.invalid/pull/", pull.number), "title": pull.title, "body": pull.body,
		"user": renderGitHubUser(pull.author), "state": "open", "created_at": pull.createdAt, "merged_at": nil,
	}
	if pull.branch != "" {
		repo := jsonObject{"id": 1, "full_name": f.projectPath}
		object["head"] = jsonObject{"ref": pull.branch, "sha": pull.latestVersion().head, "repo": repo}
		object["base"] = jsonObject{"ref": pull.target, "sha": pull.latestVersion().targetTip, "repo": repo}
		object["pull_request"] = jsonObject{}
		object["merge_commit_sha"] = strings.Repeat("a", 40)
	}
	if !pull.isOpen() {
		object["state"] = "closed"
		object["merged_at"] = pull.mergedAt
		object["merge_commit_sha"] = pull.mergeCommit
	}
	return object
}

func (f *fakeForge) registerGitHubRoutes() {
	f.projectPath = "owner/project"
	f.registerGitHubPullRoutes()
	f.registerGitHubReviewRoutes()
	f.registerGitHubIssueRoutes()
	f.registerGitHubJobRoutes()
	f.addRoute("POST /api/graphql", f.serveGitHubGraphQL)
}

// addGitHubRoute registers handler for a pattern whose path is relative to the repository's API URL.
func (f *fakeForge) addGitHubRoute(pattern string, handler func(apiRequest) any) {
	f.addRoute(strings.Replace(pattern, " ", " /api/v3/repos/"+f.projectPath, 1), handler)
}

func (f *fakeForge) registerGitHubPullRoutes() {
	f.addGitHubRoute("GET /pulls", func(r apiRequest) any {
		pulls := renderList(f.pulls, func(pull *pullRequest) jsonObject {
			matchesState := pull.isOpen() == (r.FormValue("state") == "open")
			matchesHead := r.FormValue("head") == "" || r.FormValue("head") == "owner:"+pull.branch
			return includeIf(pull.branch != "" && matchesState && matchesHead, f.renderGitHubPull(pull))
		})
		if r.FormValue("direction") != "asc" {
			slices.Reverse(pulls)
		}
		return r.selectPage(pulls)
	})
	f.addGitHubRoute("POST /pulls", func(r apiRequest) any {
		if !f.canCreatePull(r.getField("head"), r.getField("base")) {
			return githubValidationError
		}
		return f.renderGitHubPull(f.addPull(&pullRequest{
			author: r.login, title: r.getField("title"), body: r.getField("body"), branch: r.getField("head"), target: r.getField("base"),
		}))
	})
	f.addGitHubRoute("GET /pulls/{n}", func(r apiRequest) any { return f.renderGitHubPull(r.pull) })
	f.addGitHubRoute("PATCH /pulls/{n}", func(r apiRequest) any {
		f.updatePull(r.pull, r.getField("title"), r.getField("body"), r.getField("base"))
		return f.renderGitHubPull(r.pull)
	})
	f.addGitHubRoute("PUT /pulls/{n}/merge", func(r apiRequest) any {
		if r.getField("merge_method") != "squash" {
			return githubValidationError
		}
		if apiErr := f.squashMerge(r.pull, r.getField("sha"), r.getField("commit_title")+"\n\n"+r.getField("commit_message")); apiErr != nil {
			return *apiErr
		}
		return jsonObject{"sha": r.pull.mergeCommit, "merged": true}
	})
	f.addGitHubRoute("GET /commits/{sha}/pulls", func(r apiRequest) any {
		if f.readGitOutput("cat-file", "-t", r.PathValue("sha")) == "" {
			return apiError{http.StatusUnprocessableEntity, "No commit found for SHA"}
		}
		return r.selectPage(f.renderPullsWithCommit(r.PathValue("sha"), f.renderGitHubPull))
	})
}

func (f *fakeForge) registerGitHubReviewRoutes() {
	f.addGitHubRoute("POST /pulls/{n}/requested_reviewers", func(r apiRequest) any {
		login := strings.Trim(r.getField("reviewers"), "[]")
		if findUserID(login) == 0 || login == r.pull.author {
			return githubValidationError
		}
		if !slices.Contains(r.pull.requestedReviewers, login) {
			r.pull.requestedReviewers = append(r.pull.requestedReviewers, login)
		}
		return f.renderGitHubPull(r.pull)
	})
	f.addGitHubRoute("GET /pulls/{n}/reviews", func(r apiRequest) any {
		return r.selectPage(renderList(r.pull.reviews, func(review *review) jsonObject {
			return jsonObject{
				"id": review.id, "user": renderGitHubUser(review.login), "body": review.body, "commit_id": review.commit,
				"submitted_at": review.createdAt, "state": selectValue(review.isApproval, "APPROVED", "CHANGES_REQUESTED"),
			}
		}))
	})
	f.addGitHubRoute("GET /pulls/{n}/commits", func(r apiRequest) any {
		version := r.pull.latestVersion()
		log := f.readGitOutput("log", "--format=%al %P", version.mergeBase+".."+version.head)
		return r.selectPage(renderList(strings.Split(log, "\n"), func(line string) jsonObject {
			fields := strings.Fields(line)
			return jsonObject{
				"author":  includeIf(findUserID(fields[0]) != 0, renderGitHubUser(fields[0])),
				"parents": renderList(fields[1:], func(sha string) jsonObject { return jsonObject{"sha": sha} }),
			}
		}))
	})
	f.addGitHubRoute("GET /activity", f.serveGitHubActivity)
	f.addGitHubRoute("GET /collaborators/{user}/permission", func(r apiRequest) any {
		if findUserID(r.PathValue("user")) == 0 {
			return apiError{http.StatusNotFound, "Not Found"}
		}
		return jsonObject{"permission": selectValue(r.PathValue("user") == readOnlyLogin, "read", "write")}
	})
	f.addGitHubRoute("POST /pulls/{n}/comments", func(r apiRequest) any {
		path, line := r.getField("path"), parseNumber(r.getField("line"))
		if r.getField("commit_id") != r.pull.latestVersion().head || r.getField("side") != "RIGHT" || !f.isAddedLine(r.pull, path, line) {
			return githubValidationError
		}
		return jsonObject{"id": f.addComment(r.pull, comment{login: r.login, body: r.getField("body"), path: path, line: line})}
	})
}

func (f *fakeForge) registerGitHubIssueRoutes() {
	f.addGitHubRoute("POST /issues/{n}/comments", func(r apiRequest) any {
		return jsonObject{"id": f.addComment(r.pull, comment{login: r.login, body: r.getField("body")})}
	})
	f.addGitHubRoute("PATCH /{kind}/comments/{id}", func(r apiRequest) any {
		comment := f.findComment(r.PathValue("id"))
		if comment == nil || (comment.path != "") != (r.PathValue("kind") == "pulls") {
			return apiError{http.StatusNotFound, "Not Found"}
		}
		comment.body = r.getField("body")
		return jsonObject{"id": comment.id}
	})
	f.addGitHubRoute("POST /issues", func(r apiRequest) any {
		return f.renderGitHubPull(f.addPull(&pullRequest{author: r.login, title: r.getField("title"), body: r.getField("body")}))
	})
	f.addGitHubRoute("GET /issues/{n}", func(r apiRequest) any { return f.renderGitHubPull(r.pull) })
	f.addGitHubRoute("PATCH /issues/{n}", func(r apiRequest) any {
		r.pull.body = r.getField("body")
		return f.renderGitHubPull(r.pull)
	})
}

// registerGitHubJobRoutes reports a job as a check run if the length of its name is even, and otherwise as a commit status.
func (f *fakeForge) registerGitHubJobRoutes() {
	renderJobs := func(r apiRequest, selectsCheckRuns bool, render func(commitStatus) jsonObject) []jsonObject {
		return r.selectPage(renderList(f.statuses, func(status commitStatus) jsonObject {
			isCheckRun := len(status.name)%2 == 0
			return includeIf(status.commit == r.PathValue("sha") && isCheckRun == selectsCheckRuns, render(status))
		}))
	}
	f.addGitHubRoute("GET /commits/{sha}/status", func(r apiRequest) any {
		return jsonObject{"state": "pending", "statuses": renderJobs(r, false, func(status commitStatus) jsonObject {
			return jsonObject{"context": status.name, "state": status.state}
		})}
	})
	f.addGitHubRoute("GET /commits/{sha}/check-runs", func(r apiRequest) any {
		return jsonObject{"check_runs": renderJobs(r, true, func(status commitStatus) jsonObject {
			if status.state == "pending" {
				return jsonObject{"name": status.name, "status": "in_progress", "conclusion": nil}
			}
			return jsonObject{"name": status.name, "status": "completed", "conclusion": status.state}
		})}
	})
}

func (f *fakeForge) serveGitHubActivity(r apiRequest) any {
	var activities []jsonObject
	for _, pull := range f.pulls {
		if "refs/heads/"+pull.branch != r.FormValue("ref") {
			continue
		}
		for _, version := range pull.versions {
			activities = append(activities, jsonObject{"before": version.previousHead, "after": version.head, "timestamp": version.createdAt})
		}
	}
	offset := parseNumber(r.FormValue("after"))
	if offset+pageSize < len(activities) {
		r.responseHeader.Set("Link", fmt.Sprintf(`<http://%s%s?after=%d>; rel="next"`, r.Host, r.URL.Path, offset+pageSize))
	}
	return slicePage(reverseList(activities), offset)
}

// serveGitHubGraphQL does not parse the query: it identifies each of Sentinel's queries by a field name.
func (f *fakeForge) serveGitHubGraphQL(r apiRequest) any {
	if thread := f.findComment(strings.TrimPrefix(r.getField("variables", "id"), "PRRT_")); thread != nil {
		if r.login == readOnlyLogin {
			return renderGraphQLError("FORBIDDEN", "Resource not accessible")
		}
		thread.isResolved = !strings.Contains(r.getField("query"), "unresolveReviewThread")
		return jsonObject{"data": jsonObject{}}
	}
	pull := f.findPull(parseNumber(r.getField("variables", "number")))
	if pull == nil {
		return renderGraphQLError("NOT_FOUND", "Could not resolve to a PullRequest")
	}
	nodes := renderGraphQLNodes(pull, r.getField("query"), r.login)
	offset := parseNumber(r.getField("variables", "after"))
	connection := jsonObject{
		"nodes":    slicePage(nodes, offset),
		"pageInfo": jsonObject{"hasNextPage": offset+pageSize < len(nodes), "endCursor": fmt.Sprint(offset + pageSize)},
	}
	return jsonObject{"data": jsonObject{"repository": jsonObject{"pullRequest": jsonObject{"list": connection}}}}
}

func renderGraphQLError(errorType, message string) jsonObject {
	return jsonObject{"data": nil, "errors": []jsonObject{{"type": errorType, "message": message}}}
}

// renderGraphQLNodes renders the timeline, the threads or the comments of pull, as query selects.
func renderGraphQLNodes(pull *pullRequest, query, viewerLogin string) []jsonObject {
	renderComment := func(comment *comment) jsonObject {
		return jsonObject{
			"fullDatabaseId": fmt.Sprint(comment.id), "body": comment.body, "state": "SUBMITTED",
			"viewerDidAuthor": comment.login == viewerLogin, "author": renderGitHubUser(comment.login),
		}
	}
	switch {
	case strings.Contains(query, "timelineItems"):
		forcePushes := renderList(pull.versions, func(version diffVersion) jsonObject {
			return includeIf(version.isForcePush, jsonObject{
				"__typename": "HeadRefForcePushedEvent", "createdAt": version.createdAt, "beforeCommit": jsonObject{"oid": version.previousHead},
			})
		})
		retargets := renderList(pull.retargetTimes, func(createdAt time.Time) jsonObject {
			return jsonObject{"__typename": "BaseRefChangedEvent", "createdAt": createdAt}
		})
		return append(forcePushes, retargets...)
	case strings.Contains(query, "reviewThreads"):
		return renderList(pull.comments, func(comment *comment) jsonObject {
			return includeIf(comment.path != "", jsonObject{
				"id": fmt.Sprint("PRRT_", comment.id), "isResolved": comment.isResolved, "path": comment.path, "line": comment.line,
				"comments": jsonObject{"nodes": []jsonObject{renderComment(comment)}},
			})
		})
	}
	return renderList(pull.comments, func(comment *comment) jsonObject { return includeIf(comment.path == "", renderComment(comment)) })
}
