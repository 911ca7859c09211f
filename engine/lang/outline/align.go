package outline

import "certus/engine/record"

// maxAlignCells bounds the table that matches one hunk's lines.
const maxAlignCells = 16 << 20

// gap is a run of code lines of BASE that HEAD replaces. Either side may be empty.
type gap struct{ removed, added []int }

// alignment pairs the lines of two outlines that hold the same code.
type alignment struct {
	before, after *Outline
	kept          map[int]int
	gaps          []gap
}

// align refines git's diff to code. An edit to a comment or to spacing drops
// out. A line that git left alone comes in if its meaning changed, as it does
// when the comment marks around it are deleted.
func align(before, after *Outline, removedLines, addedLines []record.Lines) alignment {
	a := alignment{before: before, after: after, kept: map[int]int{}}
	removed, added := lineSet(removedLines), lineSet(addedLines)
	var open gap
	for i, j := 0, 0; i < len(before.lines) || j < len(after.lines); {
		takeOld := i < len(before.lines) && (removed[i] || !added[j])
		takeNew := j < len(after.lines) && !removed[i]
		if takeOld && takeNew && len(after.lines[j]) > 0 && before.key(i) == after.key(j) {
			a.match(open)
			open = gap{}
			a.kept[i] = j
		} else {
			if takeOld && len(before.lines[i]) > 0 {
				open.removed = append(open.removed, i)
			}
			if takeNew && len(after.lines[j]) > 0 {
				open.added = append(open.added, j)
			}
		}
		if takeOld {
			i++
		}
		if takeNew {
			j++
		}
	}
	a.match(open)
	return a
}

func lineSet(ranges []record.Lines) map[int]bool {
	set := map[int]bool{}
	for _, r := range ranges {
		for line := r.First; line <= r.Last; line++ {
			set[line-1] = true
		}
	}
	return set
}

// match keeps the longest common subsequence of a gap, and records the rest.
func (a *alignment) match(g gap) {
	ids := map[string]int{}
	number := func(o *Outline, lines []int) []int {
		numbers := make([]int, len(lines))
		for i, line := range lines {
			key := o.key(line)
			if ids[key] == 0 {
				ids[key] = len(ids) + 1
			}
			numbers[i] = ids[key]
		}
		return numbers
	}
	i, j := 0, 0
	skipTo := func(nextI, nextJ int) {
		if nextI > i || nextJ > j {
			a.gaps = append(a.gaps, gap{g.removed[i:nextI], g.added[j:nextJ]})
		}
	}
	for _, pair := range commonSubsequence(number(a.before, g.removed), number(a.after, g.added)) {
		skipTo(pair[0], pair[1])
		a.kept[g.removed[pair[0]]] = g.added[pair[1]]
		i, j = pair[0]+1, pair[1]+1
	}
	skipTo(len(g.removed), len(g.added))
}

// commonSubsequence returns pairs of indexes, in order. Past maxAlignCells it
// settles for the common prefix, which errs towards more changed nodes.
func commonSubsequence(x, y []int) [][2]int {
	var pairs [][2]int
	skip := 0
	for ; skip < min(len(x), len(y)) && x[skip] == y[skip]; skip++ {
		pairs = append(pairs, [2]int{skip, skip})
	}
	x, y = x[skip:], y[skip:]
	if cells := len(x) * len(y); cells == 0 || cells > maxAlignCells {
		return pairs
	}
	width := len(y) + 1
	longest := make([]uint16, (len(x)+1)*width)
	for i := len(x) - 1; i >= 0; i-- {
		for j := len(y) - 1; j >= 0; j-- {
			if x[i] == y[j] {
				longest[i*width+j] = longest[(i+1)*width+j+1] + 1
			} else {
				longest[i*width+j] = max(longest[(i+1)*width+j], longest[i*width+j+1])
			}
		}
	}
	for i, j := 0, 0; i < len(x) && j < len(y); {
		switch {
		case x[i] == y[j]:
			pairs = append(pairs, [2]int{skip + i, skip + j})
			i, j = i+1, j+1
		case longest[(i+1)*width+j] >= longest[i*width+j+1]:
			i++
		default:
			j++
		}
	}
	return pairs
}
