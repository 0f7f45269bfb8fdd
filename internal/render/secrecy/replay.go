package secrecy

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	_ "unsafe" // for go:linkname

	_ "github.com/Masterminds/sprig/v3" // owns sprigFunctions
)

// The template functions whose results a second render must be given again.
var (
	clocks  = strings.Fields("now ago")
	randoms = strings.Fields(`randAlphaNum randAlpha randAscii randNumeric randInt randBytes uuidv4 shuffle encryptAES
		genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`)
	// A digest may go anywhere. Since the decoy gets the secret's digest, nothing that is made from it differs.
	hashes   = strings.Fields("sha1sum sha256sum sha512sum adler32sum bcrypt htpasswd derivePassword")
	commands = strings.Fields("exec envExec")
)

// IsHash reports whether a template function returns a digest.
func IsHash(function string) bool { return slices.Contains(hashes, function) }

// IsReplayed reports whether a Player stands in for a template function.
func IsReplayed(function string) bool {
	return IsHash(function) || slices.Contains(clocks, function) || slices.Contains(randoms, function) ||
		slices.Contains(commands, function)
}

// Recording holds what those functions have returned in a render, for the renders that it is compared with.
// Its zero value is empty, and it is safe for concurrent use.
type Recording struct {
	mu    sync.Mutex
	calls map[callKey][]call
	// secretDigests are the digests whose input changed with the decoy.
	secretDigests []string
}

type callKey struct{ subject, function, arguments string }

type call struct {
	arguments string
	results   []reflect.Value
}

// Player gives one run of templates the recorded results, in order, and records those that are new.
type Player struct {
	recording *Recording
	subject   string
	decoy     int
	played    map[callKey]int
	// ReadClock is set once a template has asked for the time, and Random once it has drawn a random value or salt.
	ReadClock, Random bool
}

// Player starts from the first call of a subject, such as a release. Decoy is 0 in the real render.
func (r *Recording) Player(subject string, decoy int) *Player {
	return &Player{recording: r, subject: subject, decoy: decoy, played: map[callKey]int{}}
}

// Call stands in for a function for which IsReplayed holds. A variadic function gets its rest as a slice.
func (p *Player) Call(name string, function reflect.Value, args []reflect.Value) []reflect.Value {
	p.ReadClock = p.ReadClock || slices.Contains(clocks, name)
	p.Random = p.Random || slices.Contains(randoms, name) || name == "bcrypt" || name == "htpasswd"
	arguments := ""
	for _, arg := range args {
		arguments += fmt.Sprintf("%#v ", arg)
	}
	key := callKey{subject: p.subject, function: name}
	if slices.Contains(randoms, name) {
		key.arguments = arguments
	}
	r, turn := p.recording, p.played[key]
	p.played[key]++
	r.mu.Lock()
	defer r.mu.Unlock()
	if turn >= len(r.calls[key]) {
		results := r.unlocked(func() []reflect.Value { return Invoke(function, args) })
		if r.calls == nil {
			r.calls = map[callKey][]call{}
		}
		r.calls[key] = append(r.calls[key], call{arguments, results})
		return results
	}
	recorded := r.calls[key][turn]
	results := slices.Clone(recorded.results)
	switch {
	case recorded.arguments == arguments:
	case IsHash(name):
		r.secretDigests = append(r.secretDigests, results[0].String())
	case slices.Contains(commands, name):
		// A command is never run with a decoy. What it printed may be the secret in any form.
		results[0] = reflect.ValueOf(decoyText(results[0].String(), p.decoy))
	}
	return results
}

// unlocked lets other releases go on while one makes a key or runs a command.
func (r *Recording) unlocked(slow func() []reflect.Value) []reflect.Value {
	r.mu.Unlock()
	defer r.mu.Lock()
	return slow()
}

// Invoke calls a function with the arguments that reflect.MakeFunc gives its replacement.
func Invoke(function reflect.Value, args []reflect.Value) []reflect.Value {
	if function.Type().IsVariadic() {
		return function.CallSlice(args)
	}
	return function.Call(args)
}

// sprigFunctions is what both versions of Helm copy their template functions from. Helm 3 has no other way
// to replace one.
//
//go:linkname sprigFunctions github.com/Masterminds/sprig/v3.genericMap
var sprigFunctions map[string]any

// players holds the Player of each goroutine that is in During. Releases render side by side, and a
// template function is told nothing else about its caller.
var players sync.Map

// During makes the player stand in for the functions of the chart that render runs on this goroutine.
func (p *Player) During(render func()) {
	id := goroutineID()
	players.Store(id, p)
	defer players.Delete(id)
	render()
}

func goroutineID() string {
	trace := make([]byte, 32)
	id, _, _ := bytes.Cut(trace[:runtime.Stack(trace, false)], []byte(" ["))
	return string(id)
}

func init() {
	for _, name := range slices.Concat(clocks, randoms, hashes) {
		function := reflect.ValueOf(sprigFunctions[name])
		sprigFunctions[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			if player, ok := players.Load(goroutineID()); ok {
				return player.(*Player).Call(name, function, args)
			}
			return Invoke(function, args)
		}).Interface()
	}
	// These use the clock in place of what is no time, such as the .Release.Time that Helm 2 had.
	now := sprigFunctions["now"].(func() time.Time)
	dateAt := map[string]int{"date": 1, "dateInZone": 1, "date_in_zone": 1, "htmlDate": 0, "htmlDateInZone": 0}
	for name, at := range dateAt {
		function := reflect.ValueOf(sprigFunctions[name])
		sprigFunctions[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			switch args[at].Interface().(type) {
			case time.Time, *time.Time, int, int32, int64:
			default:
				args[at] = reflect.ValueOf(now())
			}
			return function.Call(args)
		}).Interface()
	}
	round := sprigFunctions["durationRound"].(func(any) string)
	sprigFunctions["durationRound"] = func(duration any) string {
		if since, isTime := duration.(time.Time); isTime {
			return round(int64(now().Sub(since)))
		}
		return round(duration)
	}
	// Sprig lists a map in random order, which would differ between two renders.
	sprigFunctions["keys"] = func(dicts ...map[string]any) []string {
		keys := []string{}
		for _, dict := range dicts {
			keys = append(keys, slices.Sorted(maps.Keys(dict))...)
		}
		return keys
	}
	sprigFunctions["values"] = func(dict map[string]any) []any {
		values := []any{}
		for _, key := range slices.Sorted(maps.Keys(dict)) {
			values = append(values, dict[key])
		}
		return values
	}
}
