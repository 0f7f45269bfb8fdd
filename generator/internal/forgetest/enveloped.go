package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/bowline/bowline/generator/internal/forge"
)

// This file has the forges that wrap each page in an object.

var bitbucketStates = [3]string{"INPROGRESS", "SUCCESSFUL", "FAILED"}

func (f *Forge) bitbucket() {
	const root = "/repositories/{workspace}/{repo}/"
	const request = root + "pullrequests/{number}"
	page := func(c call, items []object) any {
		number, size := c.number("page", 1), min(c.number("pagelen", 10), 50)
		values, more := window(items, (number-1)*size, size)
		if !more {
			return object{"values": values}
		}
		return object{"values": values, "next": fmt.Sprintf("http://%s%s?pagelen=%d&page=%d", c.Host, c.URL.Path, size, number+1)}
	}
	pull := func(p *Pull) object {
		return object{
			"id": p.Number, "title": p.Title, "state": pick(p.Closed, "DECLINED", "OPEN"), "draft": p.Draft, "author": object{"nickname": p.Author},
			"links": object{"html": object{"href": fmt.Sprint("https://forge.example.com/pull-requests/", p.Number)}}, "updated_on": p.Updated,
			"source":      object{"branch": object{"name": p.Branch}, "commit": object{"hash": p.SHA[:12]}, "repository": object{"uuid": pick(p.IsFork, "{b}", "{a}")}},
			"destination": object{"branch": object{"name": p.Target}, "repository": object{"uuid": "{a}"}},
		}
	}
	f.on("GET "+root+"pullrequests", func(c call) any { return page(c, each(f.open(), pull)) })
	f.on("GET "+request, func(c call) any { return pull(c.pull) })
	f.mux.HandleFunc("GET "+request+"/diffstat", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/diffstat/"+r.PathValue("number"), http.StatusFound)
	})
	f.on("GET /diffstat/{number}", func(c call) any {
		return page(c, each(c.pull.Files, func(file [2]string) object {
			return object{"new": object{"path": file[0]}, "old": pick(file[1] == "", nil, object{"path": file[1]})}
		}))
	})
	f.on("GET "+request+"/commits", func(c call) any { return page(c, keyed("hash", c.pull.Commits)) })
	f.on("GET "+root+"commit/{sha}/statuses", func(c call) any {
		return page(c, f.checks(c, bitbucketStates, func(order int, name, state string) object {
			return object{"key": name, "state": state, "updated_on": time.Unix(int64(order), 0)}
		}))
	})
	f.on("GET "+root+"refs/branches", func(c call) any { return page(c, keyed("name", f.Branches)) })
	f.on("GET "+request+"/comments", func(c call) any {
		return page(c, each(c.pull.Comments, func(c forge.Comment) object { return object{"id": c.ID, "content": object{"raw": c.Body}} }))
	})
	write := func(c call) any { return f.write(c, sent[struct{ Content struct{ Raw string } }](c).Content.Raw) }
	f.on("POST "+request+"/comments", write)
	f.on("PUT "+request+"/comments/{id}", write)
}

func (f *Forge) bitbucketServer() {
	const root = "/rest/api/1.0/projects/{project}/repos/{repo}/"
	const request = root + "pull-requests/{number}"
	page := func(c call, items []object, most int) any {
		start, size := c.number("start", 0), min(c.number("limit", 25), most)
		values, more := window(items, start, size)
		return object{"values": values, "isLastPage": !more, "nextPageStart": pick[any](more, start+size, nil)}
	}
	pull := func(p *Pull) object {
		return object{
			"id": p.Number, "title": p.Title, "state": pick(p.Closed, "MERGED", "OPEN"), "draft": p.Draft, "author": object{"user": object{"name": p.Author}},
			"links": object{"self": keyed("href", []string{fmt.Sprint("https://forge.example.com/pull-requests/", p.Number)})}, "updatedDate": p.Updated.UnixMilli(),
			"fromRef": object{"id": "refs/heads/" + p.Branch, "displayId": p.Branch, "latestCommit": p.SHA, "repository": object{"id": pick(p.IsFork, 2, 1)}},
			"toRef":   object{"id": "refs/heads/" + p.Target, "displayId": p.Target, "repository": object{"id": 1}},
		}
	}
	f.on("GET "+root+"pull-requests", func(c call) any { return page(c, each(f.open(), pull), 40) })
	f.on("GET "+request, func(c call) any { return pull(c.pull) })
	f.on("GET "+request+"/changes", func(c call) any {
		return page(c, each(c.pull.Files, func(file [2]string) object {
			return object{"path": object{"toString": file[0]}, "srcPath": pick(file[1] == "", nil, object{"toString": file[1]})}
		}), 1000)
	})
	f.on("GET "+request+"/commits", func(c call) any { return page(c, keyed("id", c.pull.Commits), 40) })
	f.on("GET /rest/build-status/1.0/commits/{sha}", func(c call) any {
		return page(c, f.checks(c, bitbucketStates, func(order int, name, state string) object {
			return object{"key": name, "state": state, "dateAdded": order}
		}), 40)
	})
	f.on("GET "+root+"branches", func(c call) any { return page(c, keyed("displayId", f.Branches), 40) })
	f.on("GET "+request+"/activities", func(c call) any {
		activities := each(c.pull.Comments, func(c forge.Comment) object {
			return object{"action": "COMMENTED", "commentAction": "ADDED", "comment": object{"id": c.ID, "text": c.Body}}
		})
		slices.Reverse(activities)
		return page(c, append(activities, object{"action": "OPENED"}), 40)
	})
	const version = 3
	type comment struct {
		Text    string
		Version int
	}
	f.on("POST "+request+"/comments", func(c call) any { return f.write(c, sent[comment](c).Text) })
	f.on("GET "+request+"/comments/{id}", func(call) any { return object{"version": version} })
	f.on("PUT "+request+"/comments/{id}", func(c call) any {
		if edit := sent[comment](c); edit.Version == version {
			return f.write(c, edit.Text)
		}
		return nil
	})
}

func (f *Forge) azure() {
	const root = "/{organization}/{project}/_apis/git/repositories/{repo}/"
	const request = root + "pullRequests/{number}"
	f.Repo = "acme/Web Apps/vote"
	list := func(items []object) any { return object{"count": len(items), "value": items} }
	page := func(c call, items []object, prefix string) any {
		values, _ := window(items, c.number(prefix+"skip", 0), c.number(prefix+"top", 101))
		return list(values)
	}
	pull := func(p *Pull) object {
		return object{
			"pullRequestId": p.Number, "title": p.Title, "status": pick(p.Closed, "completed", "active"), "isDraft": p.Draft,
			"createdBy": object{"uniqueName": p.Author + "@example.com"}, "labels": keyed("name", p.Labels),
			"sourceRefName": "refs/heads/" + p.Branch, "targetRefName": "refs/heads/" + p.Target, "forkSource": pick(p.IsFork, object{"name": "refs/heads/x"}, nil),
			"lastMergeSourceCommit": object{"commitId": p.SHA}, "lastMergeCommit": pick(p.MergeSHA == "", nil, object{"commitId": p.MergeSHA}),
		}
	}
	f.on("GET "+root+"pullRequests", func(c call) any { return page(c, each(f.open(), pull), "$") })
	f.on("GET "+request, func(c call) any {
		alone := pull(c.pull)
		delete(alone, "labels")
		return alone
	})
	f.on("GET "+request+"/labels", func(c call) any { return list(keyed("name", c.pull.Labels)) })
	f.on("GET "+request+"/iterations", func(call) any { return list([]object{{"id": 1}, {"id": 2}}) })
	f.on("GET "+request+"/iterations/2/changes", func(c call) any {
		skip := c.number("$skip", 0)
		files, more := window(c.pull.Files, skip, 100)
		return object{"nextSkip": pick(more, skip+100, 0), "changeEntries": each(files, func(file [2]string) object {
			return object{"item": object{"path": "/" + file[0]}, "originalPath": pick[any](file[1] == "", nil, "/"+file[1])}
		})}
	})
	f.on("GET "+request+"/commits", func(c call) any { return list(keyed("commitId", c.pull.Commits)) })
	f.on("GET "+root+"commits/{sha}/statuses", func(c call) any {
		return page(c, f.checks(c, [3]string{"pending", "succeeded", "failed"}, func(order int, name, state string) object {
			return object{"id": order, "state": state, "context": object{"genre": "ci" + strconv.Itoa(order), "name": name}}
		}), "")
	})
	f.on("GET "+root+"refs", func(call) any {
		return list(each(f.Branches, func(name string) object { return object{"name": "refs/heads/" + name} }))
	})
	f.on("GET "+request+"/threads", func(c call) any {
		return list(each(c.pull.Comments, func(c forge.Comment) object {
			return object{"id": c.ID, "comments": keyed("content", []string{c.Body})}
		}))
	})
	type comment struct{ Content string }
	f.on("POST "+request+"/threads", func(c call) any { return f.write(c, sent[struct{ Comments []comment }](c).Comments[0].Content) })
	f.on("PATCH "+request+"/threads/{id}/comments/1", func(c call) any { return f.write(c, sent[comment](c).Content) })
}
