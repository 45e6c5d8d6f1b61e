#!/bin/sh
# Stands in for Android's commands, by the name that it is called under. Their arguments and words
# follow AOSP's source. $PHONE/state describes the phone and its one app: see __init__.py.
. "$PHONE/state"

refuse() { echo "$*" >&2; exit 1; }

# Reads the flags that the commands share.
read_flags() {
    for word; do
        case $last in
        --user) user=$word ;;
        -n) component=$word ;;
        --attach-agent) agent=$word ;;
        esac
        last=$word
    done
    data=$PHONE/data/user/$user/$PACKAGE
}

# Android's builds cannot run here, so each gives way to this machine's, if it is of the app's ABI.
is_built_for_the_app() { cmp -s "$1" "$BUILDS/${1##*/}"; }

start_process() {
    name=$1 agent=$2
    shift 2
    if [ "$API" -ge 30 ]; then
        for file in "$data"/code_cache/startup_agents/*; do
            is_built_for_the_app "$file" && agent=$file=$data
        done
    fi
    tracer=$data/code_cache/clprobe/libclprobe.so
    [ "$TRACER" ] && is_built_for_the_app "$tracer" && rm -f "$tracer" && cp "$TRACER" "$tracer"
    [ -z "$FORBIDS_AGENTS" ] && is_built_for_the_app "${agent%%=*}" || agent==
    (
        exec < /dev/null >> "$PHONE/log" 2>&1
        (exec -a "$name" "$ZYGOTE" "$AGENT" "${agent#*=}" "$@") &
        echo $! > "$PHONE/running/$!"
        wait $!
        [ $? = 139 ] && echo "F libc    : Fatal signal 11 (SIGSEGV), code 1" > "$PHONE/crash-$!"
        rm "$PHONE/running/$!"
    ) &
}

case "${0##*/} $*" in
"getprop ro.build.version.sdk") echo "$API" ;;
"getprop ro.build.version.release") echo "$RELEASE" ;;
"getprop ro.product.cpu.abi") echo "${BOARD_ABI:-arm64-v8a}" ;;
"getprop "*) echo ;;
"pm list packages") printf 'package:%s\n' android "$PACKAGE" ;;
"dumpsys package $PACKAGE") printf 'Packages:\n    primaryCpuAbi=%s\n    secondaryCpuAbi=null\n' "$ABI" ;;
"dumpsys package "*) echo "Unable to find package: $2" ;;
"logcat -d -b crash --pid="*) cat "$PHONE/crash-${4#*=}" 2> /dev/null ;;
"cmd package resolve-activity "*" $PACKAGE")
    [ "$ACTIVITY" ] || { echo "No activity found"; exit; }
    echo "priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=false"
    echo "$PACKAGE/$ACTIVITY"
    ;;
"cmd package "*) echo "No activities found" ;;
"am get-current-user") echo "$CURRENT_USER" ;;
"am force-stop --user "*" $PACKAGE")
    read_flags "$@"
    [ "$user" = "$APP_USER" ] && kill -9 $(cat "$PHONE"/running/*) 2> /dev/null
    true
    ;;
"am start "*)
    read_flags "$@"
    echo "Starting: Intent { cmp=$component }"
    if [ "$component $user" != "$PACKAGE/${ACTIVITY:-.Hidden} $APP_USER" ]; then
        printf 'Error type 3\nError: Activity class {%s} does not exist.\n' "$component" >&2
        exit 0
    fi
    trap '' HUP
    start_process "$PACKAGE" "$agent" $MAIN
    [ -z "$WORKER" ] || start_process "$PACKAGE:worker" "" $WORKER
    ;;
"run-as "*)
    [ "$1" = "$PACKAGE" ] || refuse "run-as: unknown package: $1"
    [ "$DEBUGGABLE" ] || refuse "run-as: package not debuggable: $1"
    user=0
    shift
    [ "$1" = --user ] && user=$2 && shift 2
    cd "$PHONE/data/user/$user/$PACKAGE" 2> /dev/null ||
        refuse "run-as: couldn't stat /data/user/$user: No such file or directory"
    exec "$@"
    ;;
*) refuse "This phone does not know: ${0##*/} $*" ;;
esac
