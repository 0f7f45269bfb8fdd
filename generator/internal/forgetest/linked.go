package forgetest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/bowline/bowline/generator/internal/forge"
)

// This file has the forges that page by a Link header.

func linked[T any](c call, items []T, most int) []T {
	number := c.number("page", 1)
	size := min(c.number("per_page", c.number("limit", 20)), most)
	page, more := window(items, (number-1)*size, size)
	if more {
		next, query := *c.URL, c.URL.Query()
		query.Set("page", strconv.Itoa(number+1))
		next.RawQuery = query.Encode()
		c.header.Set("Link", fmt.Sprintf(`<http://%s%s>; rel="next"`, c.Host, next.RequestURI()))
		c.header.Set("X-Next-Page", strconv.Itoa(number+1))
	}
	return page
}

func hubPull(p *Pull) object {
	source := pick(p.IsFork, 2, 1)
	return object{
		"number": p.Number, "title": p.Title, "state": pick(p.Closed, "closed", "open"), "draft": p.Draft, "user": object{"login": p.Author},
		"html_url": fmt.Sprint("https://forge.example.com/pull/", p.Number), "labels": keyed("name", p.Labels), "updated_at": p.Updated,
		"merge_commit_sha": pick[any](p.MergeSHA == "", nil, p.MergeSHA),
		"head":             object{"ref": p.Branch, "sha": p.SHA, "repo_id": source, "repo": object{"id": source}},
		"base":             object{"ref": p.Target, "repo_id": 1, "repo": object{"id": 1}},
	}
}

func plainComment(c forge.Comment) object { return object{"id": c.ID, "body": c.Body} }

func (p *Pull) labelEvents(convert func(name string) object) []object {
	var names []string
	for name := range p.Labelled {
		names = append(names, name)
	}
	slices.Sort(names)
	return each(names, convert)
}

func (p *Pull) forcedEvents(fields object) []object {
	return each(p.Forced, func(at time.Time) object {
		event := maps.Clone(fields)
		event["created_at"] = at
		return event
	})
}

// hub is what GitHub and Gitea have in common.
func (f *Forge) hub(root string, most int) {
	f.on("GET "+root+"pulls", func(c call) any { return each(linked(c, f.open(), most), hubPull) })
	f.on("GET "+root+"pulls/{number}", func(c call) any { return hubPull(c.pull) })
	f.on("GET "+root+"pulls/{number}/files", func(c call) any {
		return each(linked(c, c.pull.Files, most), func(file [2]string) object { return object{"filename": file[0], "previous_filename": file[1]} })
	})
	f.on("GET "+root+"branches", func(c call) any { return keyed("name", linked(c, f.Branches, most)) })
	write := func(c call) any { return f.write(c, sent[struct{ Body string }](c).Body) }
	f.on("POST "+root+"issues/{number}/comments", write)
	f.on("PATCH "+root+"issues/comments/{id}", write)
}

func (f *Forge) github() {
	const root = "/api/v3/repos/{owner}/{repo}/"
	f.hub(root, 100)
	f.on("GET "+root+"pulls/{number}/commits", func(c call) any {
		oldestFirst := slices.Clone(c.pull.Commits)
		slices.Reverse(oldestFirst)
		return keyed("sha", linked(c, oldestFirst, 100))
	})
	// Checks whose names start with ci/ are commit statuses, and the others check runs.
	kind := func(c call, status bool) []object {
		all := f.checks(c, [3]string{"pending", "success", "failure"}, func(order int, name, state string) object {
			return object{"id": order, "name": name, "context": name, "state": state, "conclusion": pick[any](state == "pending", nil, state)}
		})
		return linked(c, slices.DeleteFunc(all, func(o object) bool { return (fmt.Sprintf("%.3s", o["name"]) == "ci/") != status }), 100)
	}
	f.on("GET "+root+"commits/{sha}/check-runs", func(c call) any { return object{"check_runs": kind(c, false)} })
	f.on("GET "+root+"commits/{sha}/statuses", func(c call) any { return kind(c, true) })
	f.on("GET "+root+"issues/{number}/comments", func(c call) any { return each(linked(c, c.pull.Comments, 100), plainComment) })
	f.on("GET "+root+"issues/{number}/events", func(c call) any {
		return append(c.pull.labelEvents(func(name string) object {
			return object{"event": "labeled", "label": object{"name": name}, "created_at": c.pull.Labelled[name]}
		}), c.pull.forcedEvents(object{"event": "head_ref_force_pushed"})...)
	})
}

func (f *Forge) gitea() {
	const root = "/api/v1/repos/{owner}/{repo}/"
	// As on a server set to give fewer than were asked for.
	const most = 30
	f.hub(root, most)
	f.on("GET "+root+"pulls/{number}/commits", func(c call) any { return keyed("sha", linked(c, c.pull.Commits, most)) })
	f.on("GET "+root+"commits/{sha}/statuses", func(c call) any {
		return linked(c, f.checks(c, [3]string{"pending", "success", "failure"}, func(order int, name, state string) object {
			return object{"id": order, "context": name, "status": state}
		}), most)
	})
	f.on("GET "+root+"issues/{number}/comments", func(c call) any { return each(c.pull.Comments, plainComment) })
	f.on("GET "+root+"issues/{number}/timeline", func(c call) any {
		return pick(c.number("page", 1) > 1, nil, append(c.pull.labelEvents(func(name string) object {
			return object{"type": "label", "body": "1", "label": object{"name": name}, "created_at": c.pull.Labelled[name]}
		}), c.pull.forcedEvents(object{"type": "pull_push", "body": `{"is_force_push":true}`})...))
	})
}

func (f *Forge) gitlab() {
	const root = "/api/v4/projects/{project}/"
	const request = root + "merge_requests/{number}"
	f.Repo = "acme/apps/vote"
	pull := func(p *Pull) object {
		return object{
			"iid": p.Number, "title": p.Title, "state": pick(p.Closed, "merged", "opened"), "draft": p.Draft, "author": object{"username": p.Author},
			"web_url": fmt.Sprint("https://forge.example.com/-/merge_requests/", p.Number), "labels": p.Labels, "updated_at": p.Updated, "sha": p.SHA,
			"source_branch": p.Branch, "target_branch": p.Target, "source_project_id": pick(p.IsFork, 2, 1), "target_project_id": 1,
		}
	}
	f.on("GET "+root+"merge_requests", func(c call) any { return each(linked(c, f.open(), 100), pull) })
	f.on("GET "+request, func(c call) any { return pull(c.pull) })
	f.on("GET "+request+"/diffs", func(c call) any {
		return each(linked(c, c.pull.Files, 100), func(file [2]string) object { return object{"new_path": file[0], "old_path": cmp.Or(file[1], file[0])} })
	})
	f.on("GET "+request+"/commits", func(c call) any { return keyed("id", linked(c, c.pull.Commits, 100)) })
	f.on("GET "+root+"repository/commits/{sha}/statuses", func(c call) any {
		return linked(c, f.checks(c, [3]string{"running", "success", "failed"}, func(order int, name, state string) object {
			return object{"id": order, "name": name, "status": state}
		}), 100)
	})
	f.on("GET "+root+"repository/branches", func(c call) any { return keyed("name", linked(c, f.Branches, 100)) })
	f.on("GET "+request+"/resource_label_events", func(c call) any {
		return c.pull.labelEvents(func(name string) object {
			return object{"action": "add", "label": object{"name": name}, "created_at": c.pull.Labelled[name]}
		})
	})
	f.on("GET "+request+"/versions", func(c call) any { return c.pull.forcedEvents(object{}) })
	f.on("GET "+request+"/notes", func(c call) any { return each(linked(c, c.pull.Comments, 100), plainComment) })
	write := func(c call) any { return f.write(c, sent[struct{ Body string }](c).Body) }
	f.on("POST "+request+"/notes", write)
	f.on("PUT "+request+"/notes/{id}", write)
}
