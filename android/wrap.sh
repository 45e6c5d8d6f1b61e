#!/system/bin/sh
# Traces a debuggable APK (API 27 or later). Put this file and libclprobe.so in lib/<abi>/.
# The steps are in docs/android.md.
here=${0%/*}

# /data/app/[~~xyz/]com.example.app-abc/lib/arm64 names the package.
package=${here%/lib/*}
package=${package##*/}
package=${package%%-*}

export CLPROBE_CAPTURE="/data/data/$package/cache/clprobe"
export CLPROBE_WAIT=original # or take turns: original,callback,predict
mkdir -p "$CLPROBE_CAPTURE"
LD_PRELOAD="$here/libclprobe.so" exec "$@"
