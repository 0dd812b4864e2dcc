package forgetest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// GitLab's access levels.
const (
	gitlabReporter  = 20
	gitlabDeveloper = 30
)

var gitlabNotFoundError = apiError{http.StatusNotFound, "404 Not found"}

func renderGitLabUser(login string) jsonObject {
	return jsonObject{"id": findUserID(login), "username": login, "state": "active"}
}

// renderGitLabListItem renders an issue, or a merge request without diff_refs.
func renderGitLabListItem(pull *pullRequest) jsonObject {
	object := jsonObject{
		"id": 100 + pull.number, "iid": pull.number, "web_url": fmt.Sprint("https://gitlab.invalid/-/merge_requests/", pull.number),
		"title": pull.title, "description": pull.body, "author": renderGitLabUser(pull.author), "state": "opened",
		"created_at": pull.createdAt, "reviewers": renderList(pull.requestedReviewers, renderGitLabUser),
	}
	if pull.branch != "" {
		object["source_branch"] = pull.branch
		object["target_branch"] = pull.target
		object["source_project_id"] = 1
		object["target_project_id"] = 1
		object["sha"] = pull.latestVersion().head
		object["detailed_merge_status"] = "mergeable"
	}
	if !pull.isOpen() {
		object["state"] = "merged"
		object["merged_at"] = pull.mergedAt
		object["merge_commit_sha"] = pull.mergeCommit
	}
	return object
}

func renderMergeRequest(pull *pullRequest) jsonObject {
	object := renderGitLabListItem(pull)
	version := pull.latestVersion()
	object["diff_refs"] = jsonObject{"base_sha": version.mergeBase, "start_sha": version.targetTip, "head_sha": version.head}
	return object
}

// listLatestReviews returns each account's latest review, since GitLab stores no others. A push does not reset them.
func (p *pullRequest) listLatestReviews() []*review {
	var latestReviews []*review
	for _, current := range p.reviews {
		latestReviews = slices.DeleteFunc(latestReviews, func(previous *review) bool { return previous.login == current.login })
		latestReviews = append(latestReviews, current)
	}
	return latestReviews
}

func (f *fakeForge) registerGitLabRoutes() {
	f.projectPath = "group/team/project"
	f.registerGitLabMergeRequestRoutes()
	f.registerGitLabReviewRoutes()
	f.registerGitLabDiscussionRoutes()
	f.registerGitLabIssueRoutes()
	f.registerGitLabUserRoutes()
}

// addGitLabRoute registers handler for a pattern whose path is relative to the project's API URL.
func (f *fakeForge) addGitLabRoute(pattern string, handler func(apiRequest) any) {
	f.addRoute(strings.Replace(pattern, " ", " /api/v4/projects/"+url.PathEscape(f.projectPath), 1), handler)
}

func (f *fakeForge) registerGitLabMergeRequestRoutes() {
	f.addGitLabRoute("GET /merge_requests", func(r apiRequest) any {
		pulls := renderList(f.pulls, func(pull *pullRequest) jsonObject {
			matchesState := pull.isOpen() || r.FormValue("state") == "all"
			matchesBranch := r.FormValue("source_branch") == "" || r.FormValue("source_branch") == pull.branch
			return includeIf(pull.branch != "" && matchesState && matchesBranch, renderGitLabListItem(pull))
		})
		if r.FormValue("sort") != "asc" {
			slices.Reverse(pulls)
		}
		return r.selectPage(pulls)
	})
	f.addGitLabRoute("POST /merge_requests", func(r apiRequest) any {
		branch, target := r.getField("source_branch"), r.getField("target_branch")
		if !f.canCreatePull(branch, target) {
			return apiError{http.StatusConflict, "Another open merge request already exists for this source branch"}
		}
		return renderGitLabListItem(f.addPull(&pullRequest{
			author: r.login, title: r.getField("title"), body: r.getField("description"), branch: branch, target: target,
		}))
	})
	f.addGitLabRoute("GET /merge_requests/{n}", func(r apiRequest) any { return renderMergeRequest(r.pull) })
	f.addGitLabRoute("PUT /merge_requests/{n}", func(r apiRequest) any {
		if reviewerIDs := r.getField("reviewer_ids"); reviewerIDs == "" {
			f.updatePull(r.pull, r.getField("title"), r.getField("description"), r.getField("target_branch"))
		} else {
			r.pull.requestedReviewers = nil
			for id := range strings.FieldsSeq(strings.Trim(reviewerIDs, "[]")) {
				r.pull.requestedReviewers = append(r.pull.requestedReviewers, findLogin(id))
			}
		}
		return renderMergeRequest(r.pull)
	})
	f.addGitLabRoute("PUT /merge_requests/{n}/merge", func(r apiRequest) any {
		if r.getField("squash") != "true" {
			return apiError{http.StatusUnprocessableEntity, "Branch cannot be merged"}
		}
		if apiErr := f.squashMerge(r.pull, r.getField("sha"), r.getField("squash_commit_message")); apiErr != nil {
			return *apiErr
		}
		return renderMergeRequest(r.pull)
	})
	f.addGitLabRoute("GET /repository/commits/{sha}/merge_requests", func(r apiRequest) any {
		if f.readGitOutput("cat-file", "-t", r.PathValue("sha")) == "" {
			return gitlabNotFoundError
		}
		return r.selectPage(f.renderPullsWithCommit(r.PathValue("sha"), renderGitLabListItem))
	})
	f.addGitLabRoute("GET /repository/commits/{sha}/statuses", func(r apiRequest) any {
		return r.selectPage(renderList(f.statuses, func(status commitStatus) jsonObject {
			state := strings.Replace(status.state, "failure", "failed", 1)
			return includeIf(status.commit == r.PathValue("sha"), jsonObject{"id": status.id, "name": status.name, "status": state})
		}))
	})
}

func (f *fakeForge) registerGitLabReviewRoutes() {
	f.addGitLabRoute("GET /merge_requests/{n}/approvals", func(r apiRequest) any {
		return jsonObject{"approved": true, "approved_by": renderList(r.pull.listLatestReviews(), func(review *review) jsonObject {
			// Older GitLab releases have no approved_at, so it is null for reviews with an odd id.
			approvedAt := selectValue(review.id%2 == 0, &review.createdAt, nil)
			return includeIf(review.isApproval, jsonObject{"user": renderGitLabUser(review.login), "approved_at": approvedAt})
		})}
	})
	f.addGitLabRoute("GET /merge_requests/{n}/reviewers", func(r apiRequest) any {
		return r.selectPage(renderList(r.pull.listLatestReviews(), func(review *review) jsonObject {
			return jsonObject{"user": renderGitLabUser(review.login), "state": selectValue(review.isApproval, "approved", "requested_changes")}
		}))
	})
	f.addGitLabRoute("GET /merge_requests/{n}/versions", func(r apiRequest) any {
		return r.selectPage(reverseList(renderList(r.pull.versions, func(version diffVersion) jsonObject {
			return jsonObject{
				"id": version.createdAt.Unix(), "created_at": version.createdAt,
				"head_commit_sha": version.head, "base_commit_sha": version.mergeBase, "start_commit_sha": version.targetTip,
			}
		})))
	})
}

func (f *fakeForge) registerGitLabDiscussionRoutes() {
	f.addGitLabRoute("GET /merge_requests/{n}/discussions", serveGitLabDiscussions)
	f.addGitLabRoute("POST /merge_requests/{n}/discussions", func(r apiRequest) any {
		version := r.pull.latestVersion()
		path, line := r.getField("position", "new_path"), parseNumber(r.getField("position", "new_line"))
		matchesVersion := r.getField("position", "head_sha") == version.head &&
			r.getField("position", "base_sha") == version.mergeBase &&
			r.getField("position", "start_sha") == version.targetTip
		isTextPosition := r.getField("position", "position_type") == "text" && r.getField("position", "old_path") != ""
		if !matchesVersion || !isTextPosition || !f.isAddedLine(r.pull, path, line) {
			return apiError{http.StatusBadRequest, `400 Bad request - Note {:line_code=>["must be a valid line code"]}`}
		}
		return jsonObject{"id": fmt.Sprint("d", f.addComment(r.pull, comment{login: r.login, body: r.getField("body"), path: path, line: line}))}
	})
	f.addGitLabRoute("PUT /merge_requests/{n}/discussions/{id}", func(r apiRequest) any {
		comment := f.findComment(strings.TrimPrefix(r.PathValue("id"), "d"))
		if comment == nil {
			return gitlabNotFoundError
		}
		if r.login == readOnlyLogin {
			return apiError{http.StatusForbidden, "403 Forbidden"}
		}
		comment.isResolved = r.getField("resolved") == "true"
		return jsonObject{"id": r.PathValue("id")}
	})
	f.addGitLabRoute("POST /merge_requests/{n}/notes", func(r apiRequest) any {
		return jsonObject{"id": f.addComment(r.pull, comment{login: r.login, body: r.getField("body")})}
	})
	f.addGitLabRoute("PUT /merge_requests/{n}/notes/{id}", func(r apiRequest) any {
		comment := f.findComment(r.PathValue("id"))
		if comment == nil {
			return gitlabNotFoundError
		}
		comment.body = r.getField("body")
		return jsonObject{"id": comment.id}
	})
}

func (f *fakeForge) registerGitLabIssueRoutes() {
	f.addGitLabRoute("POST /issues", func(r apiRequest) any {
		return renderGitLabListItem(f.addPull(&pullRequest{author: r.login, title: r.getField("title"), body: r.getField("description")}))
	})
	f.addGitLabRoute("GET /issues/{n}", func(r apiRequest) any {
		if r.pull.branch != "" { // GitLab numbers issues and merge requests separately
			return gitlabNotFoundError
		}
		return renderGitLabListItem(r.pull)
	})
	f.addGitLabRoute("PUT /issues/{n}", func(r apiRequest) any {
		r.pull.body = r.getField("description")
		return renderGitLabListItem(r.pull)
	})
}

func (f *fakeForge) registerGitLabUserRoutes() {
	f.addGitLabRoute("GET /members/all/{id}", func(r apiRequest) any {
		login := findLogin(r.PathValue("id"))
		member := renderGitLabUser(login)
		member["access_level"] = selectValue(login == readOnlyLogin, gitlabReporter, gitlabDeveloper)
		return member
	})
	f.addRoute("GET /api/v4/user", func(r apiRequest) any { return renderGitLabUser(r.login) })
	f.addRoute("GET /api/v4/users", func(r apiRequest) any {
		return renderList(logins, func(login string) jsonObject {
			return includeIf(login == r.FormValue("username"), renderGitLabUser(login))
		})
	})
	f.addRoute("GET /api/v4/users/{id}", func(r apiRequest) any {
		login := findLogin(r.PathValue("id"))
		return jsonObject{"id": findUserID(login), "username": login, "bot": login == botLogin, "public_email": login + "@example.com"}
	})
}

func serveGitLabDiscussions(r apiRequest) any {
	reviewNotes := renderList(r.pull.reviews, func(review *review) jsonObject {
		return renderSystemNote(review.login, selectValue(review.isApproval, "approved this merge request", "requested changes"), review.createdAt)
	})
	retargetNotes := renderList(r.pull.retargetTimes, func(createdAt time.Time) jsonObject {
		return renderSystemNote(r.pull.author, "changed target branch from `a` to `b`", createdAt)
	})
	userNotes := renderList(r.pull.comments, func(comment *comment) jsonObject {
		isOnLine := comment.path != ""
		note := jsonObject{
			"id": comment.id, "body": comment.body, "author": renderGitLabUser(comment.login), "resolvable": isOnLine,
			"resolved": comment.isResolved, "position": includeIf(isOnLine, jsonObject{"new_path": comment.path, "new_line": comment.line}),
		}
		return jsonObject{"id": fmt.Sprint("d", comment.id), "individual_note": !isOnLine, "notes": []jsonObject{note}}
	})
	return r.selectPage(slices.Concat(reviewNotes, retargetNotes, userNotes))
}

// renderSystemNote renders a discussion that contains one system note.
func renderSystemNote(login, body string, createdAt time.Time) jsonObject {
	note := jsonObject{"id": createdAt.Unix(), "system": true, "body": body, "author": renderGitLabUser(login), "created_at": createdAt}
	return jsonObject{"id": fmt.Sprint("s", createdAt.Unix()), "individual_note": true, "notes": []jsonObject{note}}
}
