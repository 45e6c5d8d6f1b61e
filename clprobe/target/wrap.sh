#!/system/bin/sh
# Traces a debuggable APK (Android 8.1 or later) where `clprobe trace --app` cannot. Put this file
# and libclprobe.so in lib/<abi>/. The steps are in clprobe's docs/android.md.
here=${0%/*}

# /data/app/[~~xyz/]com.example.app-abc/lib/arm64 names the package.
package=${here%/lib/*}
package=${package##*/}
package=${package%%-*}

# Each Android user has 100,000 ids. A phone's owner is user 0, and a car's driver is usually 10.
user=$(($(id -u) / 100000))

export CLPROBE_CAPTURE="/data/user/$user/$package/cache/clprobe"
export CLPROBE_STRATEGY=original # or take turns: original,replay,callback
mkdir -p "$CLPROBE_CAPTURE" "$CLPROBE_CAPTURE-earlier"

# What an earlier launch recorded is set aside, or it would count as a part of this one.
for capture in "$CLPROBE_CAPTURE"/*.clcap; do
    name=${capture##*/}
    [ -f "$capture" ] && [ ! -d "/proc/${name%%-*}" ] && mv "$capture" "$CLPROBE_CAPTURE-earlier"
done

LD_PRELOAD="$here/libclprobe.so" exec "$@"
