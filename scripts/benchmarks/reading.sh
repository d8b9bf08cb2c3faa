# shellcheck shell=bash
# Times the reader on 1,000 bitshuffle-LZ4 frames of 1028 x 1062, beside a plain H5Dread loop, at three crops.
# The argument is the number of threads (2 by default). It writes about 250 MB to a temporary folder.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$PYTHON" "$(dirname "$0")/write_eiger_series.py" "$folder/scan_master.h5"
for crop in 128 256 512; do
    "$PTYCHO_DM" bench --input "$folder/scan_master.h5" --set "input.crop=$crop" \
        --set device.backend=cpu --set "device.threads=${1:-2}"
done
