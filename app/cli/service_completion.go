package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(parsed *kong.Context, term terminal) error {
	switch root := parsed.Model.Node; c.Shell {
	case "fish":
		writeFishCompletion(term.out, root, "")
	case "zsh":
		fmt.Fprintln(term.out, "autoload -U +X bashcompinit && bashcompinit")
		fallthrough
	default:
		fmt.Fprint(term.out, bashBefore)
		writeBashCases(term.out, root, "")
		fmt.Fprint(term.out, bashAfter)
	}
	return nil
}

// Each word that names a command takes the script one level down. Where it has
// nothing to offer, the shell completes file names.
const (
	bashBefore = `_certus() {
	local at= word words flags
	for word in "" "${COMP_WORDS[@]:1:$((COMP_CWORD-1))}"; do
		case "$at/$word" in
`
	bashAfter = `		esac
	done
	word=${COMP_WORDS[COMP_CWORD]}
	[[ $word == -* ]] && words=$flags
	COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _certus certus
`
)

func writeBashCases(w io.Writer, node *kong.Node, at string) {
	words, flags := choices(node), []string{"--help"}
	for _, child := range node.Children {
		words = append(words, child.Name)
	}
	for _, flag := range ownFlags(node) {
		flags = append(flags, "--"+flag.Name)
	}
	pattern := at
	if at == "" {
		pattern = "/"
	}
	fmt.Fprintf(w, "\t\t%s) at=%s words='%s' flags='%s' ;;\n", pattern, at, strings.Join(words, " "), strings.Join(flags, " "))
	for _, child := range node.Children {
		writeBashCases(w, child, at+"/"+child.Name)
	}
}

func writeFishCompletion(w io.Writer, node *kong.Node, parents string) {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	when := "__fish_use_subcommand"
	if node.Parent != nil {
		when = parents + "__fish_seen_subcommand_from " + node.Name
		parents = when + "; and "
	}
	for _, flag := range ownFlags(node) {
		fmt.Fprintf(w, "complete -c certus -n '%s' -l %s -d '%s'\n", when, flag.Name, quote(flag.Help))
	}
	for _, word := range choices(node) {
		fmt.Fprintf(w, "complete -c certus -n '%s' -f -a %s\n", when, word)
	}
	for _, child := range node.Children {
		fmt.Fprintf(w, "complete -c certus -n '%s' -f -a %s -d '%s'\n", when, child.Name, quote(child.Help))
		writeFishCompletion(w, child, parents)
	}
}

func ownFlags(node *kong.Node) (shown []*kong.Flag) {
	for _, flag := range node.Flags {
		if flag.Name != "help" {
			shown = append(shown, flag)
		}
	}
	return shown
}

// choices lists the values of a command's arguments, where they are few.
func choices(node *kong.Node) (words []string) {
	for _, argument := range node.Positional {
		if argument.Enum != "" {
			words = append(words, argument.EnumSlice()...)
		}
	}
	return words
}
