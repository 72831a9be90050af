#!/bin/sh
# Usage: check_wheel.sh WHEEL PYTHON AUDITWHEEL
# Installs the wheel, and the clone's last commit, in the ways that people do, with no package index. PYTHON has pip and PyTorch.
set -eu
wheel=$(realpath "$1")
python=$2
auditwheel=$3
clone=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH IOBOUND_BINARY
export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PIP_NO_CACHE_DIR=1 PIP_QUIET=1

fail() {
	echo "check_wheel: $*" >&2
	exit 1
}

# Takes the program's path, and then the command of the Python that it was installed for.
check_installed() {
	program=$scratch/$1
	shift
	"$@" - "$program" <<'PYTHON'
import subprocess
import sys
from importlib import metadata

import iobound.binary

assert "torch" not in sys.modules
assert not metadata.requires("iobound")
assert iobound.binary.find() == sys.argv[1], iobound.binary.find()
said = subprocess.check_output([sys.argv[1], "--version"], text=True)
assert f" {metadata.version('iobound')} " in said and "libjpeg-turbo" in said, said
PYTHON
}

# Takes what the message must say, and a setting that breaks the build.
check_refused() {
	if env "$2" venv/bin/pip install "$clone" >log 2>&1; then fail "pip built it with $2"; fi
	grep -q "$1" log || fail "with $2, pip says: $(cat log)"
}

tag=$(basename "$wheel" .whl | sed 's/.*-//')
"$auditwheel" show "$wheel" | tr '\n' ' ' >log
grep -q "following platform tag: \"$tag\"" log || fail "the tag is $tag, but: $(cat log)"

"$python" -m venv --system-site-packages venv
find venv | sort >before
venv/bin/pip install "$wheel"
check_installed venv/bin/iobound venv/bin/python
grep -q "Independent JPEG Group" venv/lib/*/site-packages/iobound-*.dist-info/licenses/libjpeg-turbo.txt

# A traced job imports the installed package, and a probe the embedded one, even if the installed one is broken.
mkdir -p photos/cat photos/dog
"$python" -c 'from PIL import Image; [Image.new("RGB", (300, 300)).save(f"photos/{name}/1.jpg") for name in ("cat", "dog")]'
brief="--trials 2 --duration 100ms --out out"
cat - "$clone/cmd/iobound/testdata/jobs/rig.py" >train.py <<PYTHON
import iobound.binary
assert iobound.binary.find() == "$scratch/venv/bin/iobound"
images, labels = next(iter(iobound.Loader("photos", recipe="val", batch_size=2, shuffle=False)))
assert images.shape == (2, 3, 224, 224) and labels.tolist() == [0, 1]
PYTHON
# shellcheck disable=SC2086 # brief is a list of words
venv/bin/iobound run $brief -- venv/bin/python train.py --step 20 >log 2>&1 || fail "$(cat log)"
echo 'raise SystemExit("the installed package was imported")' >"$(echo venv/lib/*/site-packages/iobound/__init__.py)"
# shellcheck disable=SC2086
venv/bin/iobound run $brief --gpu-rate 1 --batch-size 8 --loader torch --python venv/bin/python >log 2>&1 || fail "$(cat log)"
grep -q '"source": "torch"' out/result.json || fail "the stock loader was not measured: $(cat log)"

venv/bin/pip uninstall --yes iobound
find venv | sort | diff before - || fail "pip uninstall left files behind"

PYTHONUSERBASE=$scratch/user "$python" -m pip install --user --no-warn-script-location "$wheel"
check_installed user/bin/iobound env PYTHONUSERBASE="$scratch/user" "$python"

"$python" -m pip install --target target "$wheel"
check_installed target/bin/iobound env PYTHONPATH="$scratch/target" "$python"

mkdir include
echo '#error no libjpeg here' >include/jpeglib.h
check_refused "Go was not found" GO=no-go
check_refused "C compiler no-cc is missing" CC=no-cc
check_refused "Install libjpeg-dev" CGO_CPPFLAGS="-I$scratch/include"

venv/bin/pip install "git+file://$clone"
check_installed venv/bin/iobound venv/bin/python
