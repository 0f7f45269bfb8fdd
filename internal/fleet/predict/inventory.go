package predict

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"sync"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/manifest"
)

// contents is what the fleet tells of an object that others may name.
type contents struct {
	// exists is not set for one that the fleet does not create, though it may add keys to it.
	exists bool
	keys   map[string]bool
	// unlisted is set if it is given keys that no manifest lists, and shared if it may have others' keys too.
	unlisted, shared bool
}

// lacks reports whether the key is certain not to be there.
func (c contents) lacks(key string) bool { return c.exists && !c.keys[key] && !c.unlisted && !c.shared }

func (c contents) with(other contents) contents {
	keys := map[string]bool{}
	maps.Copy(keys, c.keys)
	maps.Copy(keys, other.keys)
	return contents{c.exists || other.exists, keys, c.unlisted || other.unlisted, c.shared || other.shared}
}

// supply is what one rendered object puts in a place: itself, or what an operator makes of it.
type supply struct {
	contents
	place fleet.Place
	// owned is set if it goes with the rendered object, and frozen if an update of that takes no key away.
	owned, frozen bool
	// renewed is set if it is of use only while its operator looks after it, and abandoned once that has ended.
	renewed, abandoned bool
}

// supplier is a task whose object has supplies. It reads them when it is first asked.
type supplier struct {
	*task
	supplies func() (was, is []supply)
}

// stock is what a place holds before and after the sync.
type stock struct {
	was, is contents
	// expires is set if all that is left is a certificate that nothing renews.
	expires bool
	when    conditions
}

func (s *stock) loses(key string) bool { return s.was.keys[key] && !s.is.keys[key] && !s.is.unlisted }

func (s *stock) shrinks() bool {
	return s.was.exists && !s.is.exists || s.expires || s.was.unlisted && !s.is.unlisted ||
		slices.ContainsFunc(slices.Collect(maps.Keys(s.was.keys)), s.loses)
}

// inventory knows what the clusters have that others may name.
type inventory struct {
	*comparison
	// suppliers are by their own place, or by the Namespace in which an operator makes something of them.
	suppliers map[fleet.Place][]supplier
	stocks    map[fleet.Place]*stock
	// lacking is what wasLacking has found, by Namespace.
	lacking map[fleet.Place]map[target]bool
}

var namedKinds = []string{
	configMapKind, secretKind, accountKind, claimKind, serviceKind, priorityClassKind, runtimeClassKind,
}

func hasKeys(groupKind string) bool { return groupKind == configMapKind || groupKind == secretKind }

func (c *comparison) takeInventory() *inventory {
	all := &inventory{
		comparison: c, suppliers: map[fleet.Place][]supplier{}, stocks: map[fleet.Place]*stock{},
		lacking: map[fleet.Place]map[target]bool{},
	}
	for _, r := range c.runs {
		for i := range r.tasks {
			t := &r.tasks[i]
			at, read := t.Place, c.ownSupplies
			switch {
			case slices.Contains(namedKinds, at.GroupKind):
			case at.GroupKind == clusterExternalSecretKind:
				at, read = namespaceOf(everywhere(at)), c.operatorSupplies
			case operatorOf(t.object()) != nil:
				at, read = namespaceOf(at), c.operatorSupplies
			default:
				continue
			}
			all.suppliers[at] = append(all.suppliers[at],
				supplier{t, sync.OnceValues(func() (was, is []supply) { return read(r, t) })})
		}
	}
	return all
}

// losingNamespaces are those in which the sync takes away an object or a key.
func (all *inventory) losingNamespaces() map[fleet.Place]bool {
	losing := map[fleet.Place]bool{}
	for _, suppliers := range all.suppliers {
		for _, from := range suppliers {
			if !from.differs && !from.deletes() {
				continue
			}
			was, _ := from.supplies()
			for _, s := range was {
				if all.stockOf(s.place).shrinks() {
					losing[namespaceOf(s.place)] = true
				}
			}
		}
	}
	return losing
}

func (all *inventory) stockOf(place fleet.Place) *stock {
	if known := all.stocks[place]; known != nil {
		return known
	}
	s, suppliers := &stock{}, all.suppliers[place]
	isDeleted := slices.ContainsFunc(suppliers, func(own supplier) bool { return own.deletes() })
	if hasKeys(place.GroupKind) {
		suppliers = slices.Concat(suppliers, all.suppliers[namespaceOf(place)],
			all.suppliers[namespaceOf(everywhere(place))])
	}
	isHere := func(one supply) bool { return one.place == place || one.place == everywhere(place) }
	var causes outcome
	var lapses, isKeptUp bool
	for _, from := range suppliers {
		was, is := from.supplies()
		for _, one := range was {
			if isHere(one) {
				s.was = s.was.with(one.contents)
			}
		}
		for _, one := range is {
			if isHere(one) && (!one.abandoned || !isDeleted) {
				s.is = s.is.with(one.contents)
				lapses, isKeptUp = lapses || one.abandoned && one.renewed, isKeptUp || one.exists && !one.abandoned
			}
		}
		if from.happens() && (slices.ContainsFunc(was, isHere) || slices.ContainsFunc(is, isHere)) {
			causes = causes.provided(from.when...)
		}
	}
	// Kubernetes puts the default account back.
	s.is.exists = s.is.exists || place.GroupKind == accountKind && place.Name == "default"
	s.expires, s.when, all.stocks[place] = lapses && !isKeptUp, causes.when, s
	return s
}

// foundBy is the object that a task finds in its place, or nil. A hook is there for the time of a sync.
func (c *comparison) foundBy(r *run, t *task) *manifest.Object {
	c.findLive(r, t)
	switch {
	case t.live != nil:
		return &t.live.Object
	case t.Old != nil && r.course.fate == applied && controller.Read(*t.Old).Role() == controller.Hook:
		return t.Old
	}
	return nil
}

// leftBy is the object that a task leaves in its place, or nil. It is as the server stores it where the sync updates
// it, and the live one where the change does not arrive.
func (c *comparison) leftBy(r *run, t *task) *manifest.Object {
	c.findLive(r, t)
	switch {
	case t.fate == deleted || t.hidden:
		return nil
	case t.fate == applied:
		return asStored(t.stored[1], t.Now)
	case t.fate == recreated:
		return t.Now
	case t.Now == nil && c.after.owners[t.Place].app != nil:
		// The Application that takes it over tells of it.
		return nil
	case t.Now != nil && (!t.differs || r.course.fate == applied):
		if role := controller.Read(*t.Now).Role(); role == controller.Hook || role == controller.Occasional {
			return t.Now
		}
	}
	if t.live == nil {
		return nil
	}
	return &t.live.Object
}

// remainsOf is what is left in a task's place, by whichever Application.
func (c *comparison) remainsOf(r *run, t *task) *manifest.Object {
	left := c.leftBy(r, t)
	if heir := c.after.owners[t.Place]; left == nil && heir.app != r.now {
		return heir.object
	}
	return left
}

// asStored is the manifest itself if the server was not asked.
func asStored(stored *apiserver.Stored, written *manifest.Object) *manifest.Object {
	if stored == nil || written == nil {
		return written
	}
	doc := stored.Document()
	if hasKeys(written.GroupKind()) {
		restoreUndecodable(doc, written)
	}
	return new(objectOf(doc))
}

// restoreUndecodable puts back the keys whose values the server cannot read, such as a plan's unknown. If such a value
// is a fault, it is a refusal and no lost key.
func restoreUndecodable(stored manifest.Map, written *manifest.Object) {
	doc, _ := written.Document() // An Object holds valid JSON.
	for _, field := range dataFields {
		isEncoded := field == "binaryData" || field == "data" && written.Kind == "Secret"
		for key, value := range manifest.Child(doc, field) {
			text, isReadable := value.(string)
			if isReadable && isEncoded {
				_, err := base64.StdEncoding.DecodeString(text)
				isReadable = err == nil
			}
			if value != nil && !isReadable {
				manifest.Ensure(stored, field)[key] = ""
			}
		}
	}
}

var dataFields = []string{"data", "binaryData", "stringData"}

// ownSupplies are those of an object that others name directly.
func (c *comparison) ownSupplies(r *run, t *task) (was, is []supply) {
	of := func(o *manifest.Object) []supply {
		if o == nil {
			return nil
		}
		return []supply{{contents: contentsOf(o), place: t.Place}}
	}
	found := c.foundBy(r, t)
	if t.fate == applied {
		found = asStored(t.stored[0], found)
	}
	return of(found), of(c.remainsOf(r, t))
}

// filledBy are the type, the annotations and the label by which an object asks a controller for its keys.
var filledBy = []string{
	`"kubernetes.io/service-account-token"`, `"secret-generator.v1.mittwald.de/`,
	`"replicator.v1.mittwald.de/replicate-from"`, `"reflector.v1.k8s.emberstack.com/reflects"`,
	`"service.beta.openshift.io/inject-cabundle"`, `"config.openshift.io/inject-trusted-cabundle"`,
}

func contentsOf(o *manifest.Object) contents {
	c := contents{exists: true}
	if !hasKeys(o.GroupKind()) {
		return c
	}
	doc, _ := o.Document() // An Object holds valid JSON.
	for _, field := range dataFields {
		c.addKeysOf(manifest.Child(doc, field))
	}
	c.unlisted = c.unlisted ||
		slices.ContainsFunc(filledBy, func(sign string) bool { return bytes.Contains(o.JSON, []byte(sign)) })
	// An empty one is there for a program to fill, unless its name is a hash of what it holds.
	c.shared = len(c.keys) == 0 && !generatedName.MatchString(o.Name)
	return c
}

func (c *contents) addKeysOf(data manifest.Map) {
	for key := range data {
		c.addKey(key)
	}
}

func (c *contents) addKey(key string) {
	if c.keys == nil {
		c.keys = map[string]bool{}
	}
	c.keys[key], c.unlisted = true, c.unlisted || holdsUnknown([]byte(key))
}
