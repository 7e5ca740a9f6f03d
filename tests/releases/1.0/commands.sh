#!/bin/sh
# The commands by which release 1.0 wrote files/ from in.mrcs and in.star. Never to be edited.
set -eu
process() {
    cryokern process "$@" --lowpass 8A --normalize --mask-diameter 20A --mask-edge 2 --backend cpu
}
process in.mrcs out.mrcs --report report.json --verify
process in.mrcs out.tif --threads 1
process in.mrcs half.mrcs --float16 --quiet
process in.star out.star --resume
cryokern process in.mrcs masked.mrcs --mask-diameter 10px --mask-edge 2
cryokern background in.mrcs --bg-diameter 20A >background.csv
