package call

import (
	"cmp"
	"slices"
	"strings"
)

// Function is a public function or method of a source file, and some calls of it to start from.
type Function struct {
	Name string
	// Owner is a method's class or type.
	Owner string
	// From is set if the calls need an Object. It names the types that will do or, in
	// a language that declares none, the calls that make one.
	From []string
	// Start and End are its offsets.
	Start, End int
	Calls      []string
	// Guessed says that nothing shows what it takes, so that its calls may be nonsense.
	Guessed bool
}

// Object stands in a call for something that only a test knows how to make.
const Object = "certusObject"

// MaxObjects bounds those that are taken from one test file.
const MaxObjects = 12

// On returns the calls with an object in them.
func (f Function) On(object string) (calls []string) {
	for _, c := range f.Calls {
		calls = append(calls, strings.ReplaceAll(c, Object, object))
	}
	return calls
}

// Argument is what a call gives for one parameter. Its Value is empty where the type is unknown.
type Argument struct{ Before, Value string }

// ExampleText is passed where a function takes a string. It has words, capitals and a mark.
const ExampleText = "Hello, bigWorld"

// guesses are tried in turn for parameters of unknown type. Python and JavaScript spell them alike.
var guesses = []string{`"` + ExampleText + `"`, "3", "[3, 1, 2]"}

// CallWith adds a call with the arguments, or one for each guess if some are unknown.
func (f *Function) CallWith(arguments []Argument) {
	f.Guessed = slices.ContainsFunc(arguments, func(a Argument) bool { return a.Value == "" })
	callee := f.Name
	if f.Owner != "" {
		callee = Object + "." + callee
	}
	for _, guess := range guesses {
		var spelt []string
		for _, a := range arguments {
			spelt = append(spelt, a.Before+cmp.Or(a.Value, guess))
		}
		f.Calls = append(f.Calls, callee+"("+strings.Join(spelt, ", ")+")")
	}
	f.Calls = slices.Compact(f.Calls)
}

// Start asks for a test of some functions.
type Start struct {
	// Source is the file that has them.
	Source string
	// Path and Text are those of the nearest test file.
	Path string
	Text []byte
	// Names are the functions', and Calls holds the calls of them all.
	Names, Calls []string
}
