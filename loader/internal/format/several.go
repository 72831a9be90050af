package format

import "github.com/iobound/iobound/internal/limit"

// OpenEach calls open for each path, and leaves out with a warning those that fail, since one bad file
// among many does not stop a run. It fails if none is left, or if a limit was passed.
func OpenEach[T any](r *Request, paths []string, open func(i int) (T, error)) ([]T, error) {
	var opened []T
	var reasons []string
	for i, path := range paths {
		file, err := open(i)
		switch {
		case err == nil:
			opened = append(opened, file)
		case limit.Passed(err):
			return nil, err
		default:
			reasons = append(reasons, err.Error())
			r.Info.LeaveOut(path, err)
		}
	}
	if len(opened) == 0 {
		return nil, r.Info.LeftOut[paths[0]]
	}
	if len(reasons) > 0 {
		r.Info.Warnf("Left out %s.", Listed(reasons))
	}
	return opened, nil
}
