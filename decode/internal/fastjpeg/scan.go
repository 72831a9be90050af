package fastjpeg

import "bytes"

// scanReader feeds a lane's window with the bytes of a scan, one restart interval at a time.
type scanReader struct {
	// rest is what has not reached the window.
	rest []byte
	// filled counts the bytes in the window.
	filled int
	// ended is set once the window holds the interval's last byte. Then rest starts at a marker, or is empty.
	ended bool
	// restarts counts the markers that have been passed.
	restarts int
}

// start begins an interval at rest.
func (r *scanReader) start(l *lane) {
	r.filled = 0
	l.seek(0)
	r.fill(l)
}

// advance drops the bytes that the lane has taken, and reads more. It reports false if the lane has run past the interval.
func (r *scanReader) advance(l *lane) bool {
	if r.ended {
		return false
	}
	position := l.position()
	r.filled = copy(l.window[:], l.window[position/8:r.filled])
	l.seek(position % 8)
	r.fill(l)
	return true
}

func (r *scanReader) fill(l *lane) {
	written, read, atMarker := unstuff(l.window[r.filled:windowBytes], r.rest)
	r.filled += written
	r.rest = r.rest[read:]
	r.ended = atMarker || len(r.rest) == 0
	l.limit = r.filled - roundBytes
	if r.ended {
		// The lane may look at the stale bytes that follow, and overran tells whether it took any.
		l.limit = r.filled + 1
	}
}

// overran reports whether the lane has taken more bits than the interval has.
func (r *scanReader) overran(l *lane) bool { return l.position() > 8*r.filled }

// isAt reports whether only the padding of a byte lies between the lane and a marker.
func (r *scanReader) isAt(l *lane, marker byte) bool {
	r.advance(l)
	return r.ended && l.position() > 8*(r.filled-1) && bytes.HasPrefix(r.rest, []byte{markerPrefix, marker})
}

// restart passes the marker at the end of an interval. It reports false if the right one is not there.
func (r *scanReader) restart(l *lane) bool {
	if !r.isAt(l, markerRST0+byte(r.restarts%8)) {
		return false
	}
	r.rest = r.rest[2:]
	r.restarts++
	r.start(l)
	return true
}

// unstuff copies src without the zero that follows each 0xff (section B.1.1.5), until dst is full or a marker comes.
func unstuff(dst, src []byte) (written, read int, atMarker bool) {
	for written < len(dst) && read < len(src) {
		run := src[read:min(len(src), read+len(dst)-written)]
		plain := bytes.IndexByte(run, markerPrefix)
		if plain < 0 {
			copy(dst[written:], run)
			return written + len(run), read + len(run), false
		}
		copy(dst[written:], run[:plain+1])
		written += plain
		read += plain
		if read+1 == len(src) || src[read+1] != 0 {
			return written, read, true
		}
		written++
		read += 2
	}
	return written, read, false
}
