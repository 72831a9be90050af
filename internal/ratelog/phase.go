package ratelog

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A word that is part of a path or a dotted name says nothing of the line.
const wordStart, wordEnd = `(?i)(?:^|[^\pL/.-])`, `(?:$|[^\pL/-])`

var (
	validation = regexp.MustCompile(wordStart + `(?:val|valid|validat\pL*|eval|evaluat\pL*|test|testing|sanity|predict\pL*|infer(?:ence)?)(?:` + wordEnd + `|/\w+\W*$)`)
	// otherWork is what else a program times, or draws a bar for.
	otherWork = regexp.MustCompile(`(?i)scanning|download|upload|extracting|caching|generating|resolving|^\W*(map|filter)\b|` +
		`loading (checkpoint|weights|pipeline|dataset shards)|Class +Images|classes +top1_acc`)
	// validationField is how a JSON line says what it is of.
	validationField = regexp.MustCompile(`(?i)(mode|phase|split|stage|type)['"]?\s*[:=]\s*['"]?(val|test|eval)`)
	// validationMetric may stand among the figures of training, which then shows one of trainingMetric too.
	validationMetric = regexp.MustCompile(`(?i)\b(?:best[_/ ])?(?:val|valid|validation|eval|test)[_/ .]?(?:loss|acc|top|err|dice|iou|miou|map)\w*|\w+_val\b`)
	trainingMetric   = regexp.MustCompile(`(?i)\blr\b|train[_/ .]?loss|data_time`)
	// trainingLabel overrules what stands before it, such as an experiment called "a_test".
	trainingLabel = regexp.MustCompile(`(?i)^.*(?:\btrain(?:ing)?[:\])]|\btrain epoch)`)
	// A bar's title that starts with such a word names its work, and only some are of training.
	activity         = regexp.MustCompile(`(?i)^\W*\pL{3,}ing\b`)
	trainingActivity = regexp.MustCompile(`(?i)^\W*(?:\pL*training|fine-?tuning|tuning|fitting|learning|running|optimi[sz]ing|distilling|iterating)\b`)

	trainingWords = []string{"train", "training", "epoch", "loss", "lr", "step", "steps", "iter", "iteration"}
	// pauseWords, in a line without a rate, show that training has stopped for other work.
	pauseWords = []string{
		"val", "valid", "validation", "validating", "eval", "evaluate", "evaluation", "evaluating", "test", "testing",
		"accuracy", "acc", "prec", "map", "metric", "checkpoint", "saving", "saved", "snapshotting",
	}
)

// isOtherWork looks at the text before a line's figure, since the metrics after it may have any name.
func (c *memory) isOtherWork(before string) bool {
	return c.otherWork.get(zeroed(c.line+"\n"+before), func(string) bool { return c.findOtherWork(before) })
}

func (c *memory) findOtherWork(before string) bool {
	if otherWork.MatchString(before) {
		return true
	}
	if c.loader {
		return false // a loader may well be timed on the test set
	}
	if strings.Contains(c.line, "{") && validationField.MatchString(c.line) {
		return true
	}
	if !validation.MatchString(before) {
		return false
	}
	before = trainingLabel.ReplaceAllString(before, "")
	if trainingMetric.MatchString(c.line) {
		before = validationMetric.ReplaceAllString(before, "")
	}
	return validation.MatchString(before)
}

func (c *memory) isOtherTitle(title string) bool {
	return !c.loader && activity.MatchString(title) && !trainingActivity.MatchString(title) && !trainingMetric.MatchString(c.line)
}

func showsTraining(text string) bool { return hasWord(text, trainingWords) }

func showsPause(line string) bool { return hasWord(line, pauseWords) }

func hasWord(text string, words []string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}
