# shellcheck shell=bash
# Apptainer reads this inside the container, after the image's and the user's variables and before the command.
# It adds hangdog's recorder to LD_PRELOAD if the container's own loader can load it.

# The loader fills in ${PLATFORM}, so that programs of another word size or C library pass the recorder over.
# shellcheck disable=SC2016
hangdog_recorder='/.hangdog/hangdog-preload/${PLATFORM}/libhangdog.so'
[ -e /.hangdog/hangdog-preload/libhangdog.so ] || hangdog_recorder=/.hangdog/libhangdog.so

hangdog_loaded=
if [ -x /bin/sh ]; then
  hangdog_loaded=$(LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 LD_PRELOAD=$hangdog_recorder /bin/sh -c : 2>&1 </dev/null) || :
fi
case $hangdog_loaded in
  *"not found"* | *"undefined symbol"* | *"cannot be preloaded"* | *"not defined"*) ;;
  *"/libhangdog.so (0x"*)
    # The variables from outside are put back later, and only those that are not set by then.
    if [ -z "${LD_PRELOAD+set}" ]; then
      hangdog_outside=$'\n'${__exported_env__:-}
      case $hangdog_outside in
        *$'\n'LD_PRELOAD=*)
          hangdog_outside=${hangdog_outside#*$'\n'LD_PRELOAD=}
          LD_PRELOAD=${hangdog_outside%%$'\n'*}
          ;;
      esac
    fi
    export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$hangdog_recorder
    ;;
esac
unset hangdog_recorder hangdog_loaded hangdog_outside
