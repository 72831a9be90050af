package pytorch

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/iobound/iobound/python"
)

// runFirstLine is the argument of python -c. All else goes to standard input, so the Python may be a wrapper that
// cannot see this machine's files. It avoids sys.stdin, whose lock a forked worker would wait for in vain.
const runFirstLine = `commands=open(0,"rb",closefd=False);exec(commands.readline())`

// firstLine holds the whole package, and runs one of its modules.
func firstLine(module string) ([]byte, error) {
	paths, err := fs.Glob(python.Sources, "iobound/*.py")
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for _, path := range paths {
		source, err := python.Sources.ReadFile(path)
		if err != nil {
			return nil, err
		}
		name := strings.ReplaceAll(strings.TrimSuffix(path, ".py"), "/", ".")
		sources[strings.TrimSuffix(name, ".__init__")] = string(source)
	}
	sources["iobound"] = "" // all it does is import the Loader, which no probe needs
	// Python reads a JSON object of strings as its own.
	literal, err := json.Marshal(sources)
	if err != nil {
		return nil, err
	}
	const line = `sources=%s;exec(sources["iobound.bootstrap"]);run(sources,"iobound.%s",commands)` + "\n"
	return fmt.Appendf(nil, line, literal, module), nil
}
